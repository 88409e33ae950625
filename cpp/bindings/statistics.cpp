// The per-block statistics from which Python sources are built. They can be merged and pickled.

#include <array>
#include <cstdint>
#include <cstring>
#include <optional>
#include <string_view>
#include <utility>
#include <vector>

#include "arrays.hpp"
#include "module.hpp"

namespace somforge::bindings {
namespace {

template <class Part>
Part merge_parts(const std::vector<const Part*>& parts) {
  const GilRelease release;
  Part total;
  for (const Part* part : parts) total += *part;
  return total;
}

// Records are pickled as bytes, for Dask workers that run the same build.
py::bytes pack_records(const std::vector<NearestUnits>& records) {
  return {reinterpret_cast<const char*>(records.data()), records.size() * sizeof(NearestUnits)};
}

std::vector<NearestUnits> unpack_records(const py::bytes& packed) {
  const std::string_view bytes = packed;
  std::vector<NearestUnits> records(bytes.size() / sizeof(NearestUnits));
  if (!records.empty())
    std::memcpy(records.data(), bytes.data(), records.size() * sizeof(NearestUnits));
  return records;
}

void bind_summary(py::module_& module) {
  py::class_<Summary>(module, "Summary")
      .def(py::init())
      .def_readonly("rows", &Summary::rows)
      .def_property_readonly("low", [](const Summary& s) { return to_array(s.low); })
      .def_property_readonly("high", [](const Summary& s) { return to_array(s.high); })
      .def_property_readonly("weight", [](const Summary& s) { return to_array(s.weight); })
      .def_property_readonly("mean", [](const Summary& s) { return to_array(s.mean()); })
      .def_property_readonly("deviation", [](const Summary& s) { return to_array(s.deviation); })
      .def("add",
           [](Summary& summary, const ArraySource& block, int thread_count) {
             const GilRelease release;
             summary += summarize(block.rows(), make_execution(thread_count));
           })
      .def_static("merge", merge_parts<Summary>)
      .def(py::pickle(
          [](const Summary& s) {
            return py::make_tuple(s.rows, to_array(s.low), to_array(s.high), to_array(s.weight),
                                  to_array(s.sum), s.stored, to_array(s.deviation),
                                  to_array(s.mean_offset), s.precision);
          },
          [](const py::tuple& t) {
            return Summary{t[0].cast<Index>(), to_vector(t[1]), to_vector(t[2]),
                           to_vector(t[3]),    to_vector(t[4]), t[5].cast<Index>(),
                           to_vector(t[6]),    to_vector(t[7]), t[8].cast<Precision>()};
          }));
}

}  // namespace

void bind_statistics(py::module_& module) {
  bind_summary(module);
  py::class_<RowSampling>(module, "RowSampling")
      .def(py::pickle([](const RowSampling& s) { return std::pair(s.seed, s.last_key); },
                      [](std::pair<std::uint64_t, std::uint64_t> state) {
                        return RowSampling{state.first, state.second};
                      }));
  py::class_<Request>(module, "Request")
      .def(py::pickle(
          [](const Request& r) {
            return py::make_tuple(r.sums, r.topology, r.remember, r.compete, r.nearest_units,
                                  r.top_row_count, r.top_row_score == RowScore::kWeight);
          },
          [](const py::tuple& t) {
            return Request{t[0].cast<bool>(),
                           t[1].cast<bool>(),
                           t[2].cast<bool>(),
                           t[3].cast<std::optional<Scope>>(),
                           t[4].cast<std::optional<RowSampling>>(),
                           t[5].cast<Index>(),
                           t[6].cast<bool>() ? RowScore::kWeight : RowScore::kDistance};
          }));
  py::class_<Statistics>(module, "Statistics")
      .def(py::init())
      .def("add",
           [](Statistics& statistics, const ArraySource& block, const Map& map,
              const Request& request, int thread_count) {
             const GilRelease release;
             accumulate(map, block.rows(), request, statistics, make_execution(thread_count));
           })
      .def_static("merge", merge_parts<Statistics>)
      .def(py::pickle(
          [](const Statistics& s) {
            const Totals& t = s.totals;
            return py::make_tuple(std::array{t.weight, t.distance, t.squared_distance,
                                             t.topographic_errors, s.min_value_weight},
                                  to_array(s.counts), to_array(s.sums), to_array(s.present),
                                  s.precision, pack_records(s.nearest_units),
                                  s.top_row_limit > 0 ? py::cast(s.top_rows) : py::none(),
                                  s.top_row_limit);
          },
          [](const py::tuple& t) {
            const auto totals = t[0].cast<std::array<double, 5>>();
            Statistics statistics{{totals[0], totals[1], totals[2], totals[3]},
                                  to_vector(t[1]),
                                  to_vector(t[2]),
                                  to_vector(t[3]),
                                  t[4].cast<Precision>(),
                                  unpack_records(t[5].cast<py::bytes>())};
            statistics.min_value_weight = totals[4];
            if (!t[6].is_none()) statistics.top_rows = t[6].cast<Sample>();
            statistics.top_row_limit = t[7].cast<Index>();
            return statistics;
          }));
}

}  // namespace somforge::bindings
