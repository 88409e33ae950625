#include "somforge/lvq.hpp"

#include <span>

#include "arrays.hpp"
#include "hook_owner.hpp"
#include "module.hpp"
#include "options.hpp"

namespace somforge::bindings {
namespace {

lvq::Classifier make_classifier(const Map& map, const Array<Index>& classes) {
  return {map, {classes.data(), classes.data() + classes.size()}};
}

lvq::Examples make_examples(const ArraySource& source, const Array<Index>& classes) {
  return {source.rows(), std::span(classes.data(), classes.size())};
}

}  // namespace

void bind_lvq(py::module_& module) {
  py::enum_<lvq::Shares>(module, "LvqShares")
      .value("even", lvq::Shares::kEven)
      .value("proportional", lvq::Shares::kProportional);
  py::enum_<lvq::Rule>(module, "LvqRule")
      .value("lvq1", lvq::Rule::kLvq1)
      .value("olvq1", lvq::Rule::kOlvq1)
      .value("lvq2", lvq::Rule::kLvq2)
      .value("lvq3", lvq::Rule::kLvq3);
  HookOwner<lvq::Classifier>::bind_class(module, "LvqClassifier")
      .def(py::init(&make_classifier), "som"_a, "classes"_a)
      .def_property_readonly("map",
                             [](const lvq::Classifier& classifier) { return classifier.map; })
      .def_readonly("classes", &lvq::Classifier::classes);

  bind_options(module, "LvqPicking", Field("k", &lvq::Picking::k),
               Field("shuffle", &lvq::Picking::shuffle), Field("seed", &lvq::Picking::seed));
  bind_options(module, "LvqStartOptions", Field("units", &lvq::StartOptions::units),
               Field("shares", &lvq::StartOptions::shares),
               Field("space", &lvq::StartOptions::space),
               Field("picking", &lvq::StartOptions::picking),
               Field("keep_outvoted", &lvq::StartOptions::keep_outvoted));
  module.def(
      "lvq_initialize",
      [](const ArraySource& source, const Array<Index>& classes, const lvq::StartOptions& options,
         int thread_count) {
        const lvq::Examples examples = make_examples(source, classes);
        const GilRelease release;
        return lvq::initialize(examples, options, make_execution(thread_count));
      },
      "source"_a, "classes"_a, "options"_a, "threads"_a);
  module.def(
      "lvq_balance",
      [](const lvq::Classifier& start, const ArraySource& source, const Array<Index>& classes,
         const lvq::Picking& picking, int thread_count) {
        const lvq::Examples examples = make_examples(source, classes);
        const GilRelease release;
        return lvq::balance(start, examples, picking, make_execution(thread_count));
      },
      "start"_a, "source"_a, "classes"_a, "picking"_a, "threads"_a);

  bind_options(
      module, "LvqTrainOptions", Field("rule", &lvq::TrainOptions::rule),
      Field("steps", &lvq::TrainOptions::steps), Field("rate", &lvq::TrainOptions::rate),
      Field("window", &lvq::TrainOptions::window), Field("epsilon", &lvq::TrainOptions::epsilon),
      Field("order", &lvq::TrainOptions::order), Field("row_order", &lvq::TrainOptions::row_order),
      Field("checkpoints", &lvq::TrainOptions::checkpoints),
      Field("seed", &lvq::TrainOptions::seed));
  module.def(
      "lvq_train",
      [](const lvq::Classifier& start, const ArraySource& source, const Array<Index>& classes,
         const lvq::TrainOptions& options, int thread_count, py::handle callback) {
        const lvq::Examples examples = make_examples(source, classes);
        const GilRelease release;
        return lvq::train(start, examples, options, make_execution(thread_count, callback));
      },
      "start"_a, "source"_a, "classes"_a, "options"_a, "threads"_a, "callback"_a = py::none());

  module.def("lvq_spacings", [](const lvq::Classifier& classifier, int thread_count) {
    const GilRelease release;
    return lvq::spacings(classifier, make_execution(thread_count));
  });
  module.def("lvq_classify", [](const lvq::Classifier& classifier, const ArraySource& source,
                                Index k, int thread_count) {
    const Rows& rows = source.rows();
    Array<Index> classes(rows.count);
    Index* out = classes.mutable_data();
    {
      const GilRelease release;
      lvq::classify(classifier, rows, k, out, make_execution(thread_count));
    }
    return classes;
  });
}

}  // namespace somforge::bindings
