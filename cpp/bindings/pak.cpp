#include "somforge/pak.hpp"

#include <optional>
#include <string>
#include <vector>

#include "arrays.hpp"
#include "module.hpp"
#include "options.hpp"

namespace somforge::bindings {
namespace {

// Text is passed as bytes, because the files have no defined encoding.
py::tuple to_bytes_tuple(const std::vector<std::string>& texts) {
  py::tuple tuple(texts.size());
  for (std::size_t i = 0; i < texts.size(); ++i) tuple[i] = py::bytes(texts[i]);
  return tuple;
}

py::array view_values(const pak::Table& table) {
  const Rows& rows = table.rows;
  return {to_dtype(rows.precision()),
          {rows.count, rows.features},
          rows.values,
          make_buffer_owner(table.storage)};
}

template <class T>
py::object copy_to_array_or_none(const std::vector<T>& values) {
  if (values.empty()) return py::none();
  return py::array_t<T>(std::ssize(values), values.data());
}

py::tuple finish(pak::Reader& reader) {
  const pak::Table table = reader.finish();
  py::list label_lists;
  for (const auto& list : table.label_lists) label_lists.append(to_bytes_tuple(list));
  return py::make_tuple(table.header.kind, table.header.grid, view_values(table), label_lists,
                        copy_to_array_or_none(table.labels), copy_to_array_or_none(table.weights),
                        copy_to_array_or_none(table.fixed), to_bytes_tuple(table.comments));
}

py::bytes format_lines(pak::Writer& writer, const py::array& values, Index first, Index count,
                       const std::optional<Array<Index>>& labels,
                       const std::optional<Array<double>>& weights,
                       const std::optional<Array<Index>>& fixed) {
  Rows rows = view(values);
  set_row_weights(rows, weights);
  const pak::Extras extras{labels ? labels->data() + first : nullptr,
                           fixed ? fixed->data() + (2 * first) : nullptr};
  std::string text;
  {
    const GilRelease release;
    text = writer.lines(rows.slice(first, count), extras);
  }
  return text;
}

}  // namespace

void bind_pak(py::module_& module) {
  py::enum_<pak::Kind>(module, "PakKind")
      .value("data", pak::Kind::kData)
      .value("lvq", pak::Kind::kLvq)
      .value("bubble", pak::Kind::kBubbleMap)
      .value("gaussian", pak::Kind::kGaussianMap);
  bind_options(module, "PakReadOptions", Field("missing", &pak::ReadOptions::missing),
               Field("precision", &pak::ReadOptions::precision),
               Field("keep_empty", &pak::ReadOptions::keep_empty),
               Field("codebook", &pak::ReadOptions::codebook),
               Field("labelled", &pak::ReadOptions::labelled),
               Field("fixed_within", &pak::ReadOptions::fixed_within));
  py::class_<pak::Reader>(module, "PakReader")
      .def(py::init<pak::ReadOptions>(), "options"_a)
      .def("feed", &pak::Reader::feed, py::call_guard<GilRelease>())
      .def("finish", finish);
  py::class_<pak::Writer>(module, "PakWriter")
      .def(py::init<std::vector<std::vector<std::string>>, std::string>())
      .def("head",
           [](pak::Writer& writer, pak::Kind kind, std::optional<Grid> grid,
              const py::array& values, const std::vector<std::string>& comments) {
             return py::bytes(writer.head({kind, grid}, view(values), comments));
           })
      .def("lines", format_lines)
      .def_property_readonly("suits_originals", &pak::Writer::suits_originals);
}

}  // namespace somforge::bindings
