#include <tuple>
#include <vector>

#include "arrays.hpp"
#include "hook_owner.hpp"
#include "module.hpp"
#include "options.hpp"

namespace somforge::bindings {

void bind_tuning(py::module_& module) {
  bind_options(module, "SweepOptions", Field("q", &SweepOptions::q), Field("p", &SweepOptions::p),
               Field("runs", &SweepOptions::runs), Field("online", &SweepOptions::online));
  module.def(
      "tune_neighborhood",
      [](const Map& start, const ArraySource& source, const SweepOptions& options,
         int thread_count) {
        const GilRelease release;
        const Sweep sweep =
            tune_neighborhood(start, source.rows(), options, make_execution(thread_count));
        std::vector<std::tuple<double, double, double, double, double, double>> table;
        table.reserve(sweep.table.size());
        for (const Setting& s : sweep.table)
          table.emplace_back(s.q, s.p, s.qe, s.te, s.qe_sd, s.te_sd);
        return std::tuple(table, sweep.chosen, sweep.best);
      },
      "start"_a, "source"_a, "options"_a, "threads"_a);
}

}  // namespace somforge::bindings
