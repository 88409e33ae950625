#include "c_api/boundary.hpp"

#include <array>
#include <cstdio>
#include <new>

namespace somforge::c_api {
namespace {

// A fixed-size buffer, so that reporting std::bad_alloc does not allocate.
thread_local std::array<char, 1024> message{};

somforge_status store_message(const char* text, somforge_status status) {
  std::snprintf(message.data(), message.size(), "%s", text);
  return status;
}

}  // namespace

somforge_status record_failure() noexcept {
  try {
    throw;
  } catch (const std::invalid_argument& error) {
    return store_message(error.what(), SOMFORGE_INVALID_ARGUMENT);
  } catch (const std::bad_alloc& error) {
    return store_message(error.what(), SOMFORGE_OUT_OF_MEMORY);
  } catch (const HookFailure& error) {
    return store_message(error.what(), SOMFORGE_HOOK_FAILED);
  } catch (const std::exception& error) {
    return store_message(error.what(), SOMFORGE_OTHER_ERROR);
  } catch (...) {
    return store_message("a hook or a callback threw an unknown exception", SOMFORGE_OTHER_ERROR);
  }
}

Rows to_rows(const somforge_rows* rows) {
  const auto& [values, element, count, features, stride, weights] = *require_non_null(rows, "rows");
  if (count < 0) throw_invalid_argument("rows.count must not be negative, but is ", count);
  if (features < 1) throw_invalid_argument("rows.features must be at least 1, not ", features);
  if (stride != 0 && stride < features)
    throw_invalid_argument("rows.stride must be 0 or at least the ", features, " features, not ",
                           stride);
  const Index row_stride = stride != 0 ? stride : features;
  constexpr double kMaxValues = 0x1p57;
  if ((static_cast<double>(count) + 1) * static_cast<double>(row_stride) > kMaxValues)
    throw_invalid_argument(count, " rows of ", row_stride, " values cannot fit in memory");
  if (count > 0) require_non_null(values, "rows.values");
  Rows view = to_enum(element, Precision::kFloat64, "element type") == Precision::kFloat32
                  ? Rows::of(static_cast<const float*>(values), count, features, weights)
                  : Rows::of(static_cast<const double*>(values), count, features, weights);
  view.row_bytes = row_stride * view.feature_bytes;
  return view;
}

Space to_space(const somforge_space* space, Index feature_count) {
  if (space == nullptr) return {};
  Space result{.metric = to_enum(space->metric, Metric::kCorrelation, "metric")};
  if (const double* scale = space->feature_scale)
    result.feature_scale.assign(scale, scale + feature_count);
  if (space->hooks != nullptr) result.hooks = Hooks::from_c(*space->hooks);
  return result;
}

Execution to_execution(const somforge_execution* execution) {
  if (execution == nullptr) return {};
  Execution result{.threads = execution->threads};
  if (const somforge_callback callback = execution->callback) {
    result.callback = [callback, user = execution->user](const Progress& progress) {
      const somforge_progress handle{progress};
      return callback(user, progress.done, progress.total, &handle) != 0;
    };
  }
  return result;
}

}  // namespace somforge::c_api

const char* somforge_version() { return SOMFORGE_VERSION; }

const char* somforge_last_error() { return somforge::c_api::message.data(); }
