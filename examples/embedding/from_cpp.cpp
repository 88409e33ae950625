// Runs each trainer on generated rows, and prints each result as a named line of numbers.

#include <cmath>
#include <cstdio>
#include <somforge/somforge.hpp>
#include <vector>

namespace sf = somforge;

namespace {

// Prints the codebook, QE, TE and the winner of each row.
void print_results(const char* name, const sf::Map& map, sf::ArraySource& source) {
  std::printf("%s", name);
  const auto* codebook = static_cast<const double*>(map.codebook().values);
  for (const double value : std::span(codebook, map.units() * map.features()))
    std::printf(" %.17g", value);
  const auto [qe, te] = sf::errors(map, source);
  std::printf(" %.17g %.17g", qe, te);
  std::vector<sf::Index> winners(source.rows().count);
  map.winners(source.rows(), 1, winners.data());
  for (const sf::Index unit : winners) std::printf(" %d", static_cast<int>(unit));
  std::printf("\n");
}

}  // namespace

int main() {
  std::vector<double> values(300 * 3);
  for (std::size_t i = 0; i < values.size(); ++i) values[i] = (i * i % 1009) / 1024.0;
  const sf::Rows rows = sf::Rows::of(values.data(), 300, 3);
  sf::ArraySource source(rows);
  const sf::Grid grid(4, 5, sf::Lattice::kHex);
  const sf::Map initial_map = sf::initialize(source, grid);

  print_results("train", sf::train(source, {.grid = grid}).map, source);

  const sf::OnlineOptions online{
      .steps = 2000, .radius = sf::Schedule::exponential(3, 0.5), .seed = 7};
  print_results("online", sf::train_online(initial_map, rows, online).map, source);

  const sf::Hooks hooks{.distance = [](auto x, auto w) { return std::abs(x[1] - w[1]); }};
  print_results("hooked", sf::train_online(initial_map.with_hooks(hooks), rows, online).map,
                source);

  const sf::Execution execution{.callback = [&](const sf::Progress& progress) {
    if (progress.done == 2) print_results("snapshot", progress.snapshot(), source);
    return progress.done == 3;
  }};
  print_results("stopped", sf::train_batch(initial_map, source, {}, execution).map, source);

  print_results("compete", sf::compete(initial_map, source).map, source);
  print_results("refine", sf::refine(initial_map, source).map, source);
}
