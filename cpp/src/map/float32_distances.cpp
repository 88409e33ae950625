// The float32 overload of Map::distances. Searches write float64, which is converted block by block
// while it is in cache.

#include <algorithm>

#include "metric/hook_invocation.hpp"
#include "runtime/aligned_buffer.hpp"
#include "runtime/parallel.hpp"
#include "search/search.hpp"
#include "somforge/map.hpp"

namespace somforge {

void Map::distances(const Rows& rows, float* out, const Execution& execution) const {
  const Search& row_search = search(rows);
  const Index block_size =
      std::max<Index>(std::min((1 << 15) / units(), (1 << 25) / units() / features()), 1);
  const int thread_count = select_thread_count(
      limit_threads_for_hooks(space(), execution),
      static_cast<double>(rows.count * units()) * static_cast<double>(2 + (features() / 8)));
  std::vector<Buffer<double>> float64_buffers(thread_count);
  parallel_for(
      divide_up(rows.count, block_size), thread_count, execution, [&](Index task, int thread) {
        const Rows block = rows.slice(task * block_size, block_size);
        float64_buffers[thread].resize(block.count * units());
        row_search.compute_distances(block, float64_buffers[thread].data(), {.threads = 1});
        std::ranges::transform(float64_buffers[thread], out + (task * block_size * units()),
                               [](double distance) { return static_cast<float>(distance); });
      });
}

}  // namespace somforge
