// Samples of rows. They can be merged and pickled.

#include <optional>
#include <vector>

#include "arrays.hpp"
#include "module.hpp"

namespace somforge::bindings {
namespace {

// Converts a sample to named arrays. The names are keys in pickles and stored files.
py::dict export_sample(const Sample& sample) {
  const Rows& rows = sample.rows;
  const auto dtype = to_dtype(rows.precision());
  py::dict arrays;
  arrays["keys"] = Array<std::uint64_t>(rows.count, sample.keys.data());
  if (rows.weights != nullptr) arrays["weights"] = Array<double>(rows.count, rows.weights);
  if (rows.has_value_weights()) {
    arrays["value_weights"] = Array<double>({rows.count, rows.features},
                                            static_cast<const double*>(rows.value_weights.values));
  }
  if (!rows.sparse()) {
    arrays["values"] = py::array(dtype, {rows.count, rows.features}, rows.values);
    return arrays;
  }
  const auto copy_indices = [](const void* values, Index count) {
    return Array<std::int32_t>(count, static_cast<const std::int32_t*>(values));
  };
  arrays["values"] = py::array(dtype, rows.stored(), rows.values);
  arrays["columns"] = copy_indices(rows.sparsity.columns, rows.stored());
  arrays["starts"] = copy_indices(rows.sparsity.starts, rows.count + 1);
  arrays["features"] = rows.features;
  return arrays;
}

Sample import_sample(const py::dict& arrays) {
  const auto values = arrays["values"].cast<py::array>();
  const auto weights = arrays.attr("get")("weights").cast<std::optional<Array<double>>>();
  const auto keys = arrays["keys"].cast<Array<std::uint64_t>>();
  Sample sample;
  sample.keys.assign(keys.data(), keys.data() + keys.size());
  sample.rows = arrays.contains("starts") ? view(values, arrays["columns"], arrays["starts"],
                                                 py::int_(arrays["features"]))
                                          : view(values);
  set_row_weights(sample.rows, weights);
  const auto value_weights =
      arrays.attr("get")("value_weights").cast<std::optional<Array<double>>>();
  if (value_weights) sample.rows = sample.rows.with_value_weights(view(*value_weights));
  return merge({&sample, 1}, sample.rows.count);
}

}  // namespace

void bind_sampling(py::module_& module) {
  py::class_<Sample>(module, "Sample")
      .def(py::init([](const ArraySource& block, Index limit, std::uint64_t seed,
                       std::uint64_t last_key, int thread_count) {
        const GilRelease release;
        return sample(block.rows(), limit, seed, make_execution(thread_count), last_key);
      }))
      .def("__len__", [](const Sample& sample) { return sample.rows.count; })
      .def_static("likely_last_key", likely_last_key)
      .def_static("merge",
                  [](const std::vector<Sample>& parts, Index limit) {
                    const GilRelease release;
                    return merge(parts, limit);
                  })
      .def("arrays", export_sample)
      .def_static("from_arrays", import_sample)
      .def(py::pickle(&export_sample, &import_sample));
  py::class_<Reservoir>(module, "Reservoir")
      .def(py::init<Index, std::uint64_t>())
      .def("add",
           [](Reservoir& reservoir, const ArraySource& block, int thread_count) {
             const GilRelease release;
             reservoir.add(block.rows(), make_execution(thread_count));
           })
      .def("compact", [](Reservoir& reservoir) {
        const GilRelease release;
        return reservoir.compact();
      });
}

}  // namespace somforge::bindings
