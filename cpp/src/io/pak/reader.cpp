#include <charconv>
#include <cmath>
#include <limits>
#include <unordered_map>
#include <utility>

#include "io/pak/growing_buffer.hpp"
#include "io/pak/parse_float.hpp"
#include "io/pak/tokens.hpp"
#include "runtime/cpu_dispatch.hpp"
#include "somforge/pak.hpp"

namespace somforge::pak {
namespace {

// Removes and returns the first token of `text`. The token is empty at the end of the text.
std::string_view pop_token(std::string_view& text) {
  const auto first = std::find_if_not(text.begin(), text.end(), is_space);
  const auto last = std::find_if(first, text.end(), is_space);
  text = {last, text.end()};
  return {first, last};
}

bool is_keyword(std::string_view token, std::string_view lower) {
  return std::equal(token.begin(), token.end(), lower.begin(), lower.end(),
                    [](char a, char b) { return a == b || a == b - 'a' + 'A'; });
}

// Parses a token of digits. Returns -1 for any other token, and the maximum Index on overflow.
Index parse_unsigned(std::string_view token) {
  Index number = std::numeric_limits<Index>::max();
  if (token.empty() || token[0] == '-') return -1;
  const char* last = std::to_address(token.end());
  return std::from_chars(std::to_address(token.begin()), last, number).ptr == last ? number : -1;
}

}  // namespace

class Reader::Parser {
 public:
  explicit Parser(ReadOptions options) : options_(std::move(options)) {
    check_missing_token(options_.missing);
    table_.label_lists.emplace_back();
  }

  [[nodiscard]] const ReadOptions& options() const { return options_; }

  void feed(std::string_view text) {
    for (;;) {
      const std::size_t end = text.find('\n');
      const std::string_view segment = text.substr(0, end);
      if (std::ssize(partial_line_) + std::ssize(segment) > max_line_bytes(feature_count_)) {
        throw_parse_error("the line is longer than the limit of ", max_line_bytes(feature_count_),
                          " bytes");
      }
      if (end == std::string_view::npos) break;
      read_line(partial_line_.empty() ? segment : partial_line_.append(segment));
      partial_line_.clear();
      text.remove_prefix(end + 1);
      ++line_number_;
    }
    partial_line_ += text;
  }

  Table finish() {
    if (partial_line_.empty()) line_number_ = std::max<Index>(line_number_ - 1, 1);
    read_line(partial_line_);
    if (feature_count_ == 0)
      throw_parse_error("the file ends before its header, the number of features");
    if (options_.codebook && row_count_ == 0) throw_parse_error("the codebook has no vectors");
    if (const Index unit_count = get_expected_row_count(); row_count_ < unit_count) {
      throw_parse_error("the header has ", unit_count, " units, but the file ends after ",
                        row_count_);
    }
    if (!table_.labels.empty()) table_.labels.resize(row_count_, 0);
    if (!table_.weights.empty()) table_.weights.resize(row_count_, 1);
    if (!table_.fixed.empty()) table_.fixed.resize(2 * row_count_, -1);
    with_precision(precision(), [&]<class T>(T) {
      table_.storage = values_.release();
      table_.rows =
          Rows::of(static_cast<const T*>(table_.storage.get()), row_count_, feature_count_);
    });
    return std::move(table_);
  }

 private:
  template <class... Parts>
  [[noreturn]] void throw_parse_error(const Parts&... parts) const {
    throw_invalid_argument("line ", line_number_, ": ", parts...);
  }

  [[nodiscard]] Precision precision() const {
    return options_.precision.value_or(declared_precision_);
  }

  // Returns 0 if any row count is valid.
  [[nodiscard]] Index get_expected_row_count() const {
    return options_.codebook && table_.header.grid ? table_.header.grid->units() : 0;
  }

  void read_line(std::string_view line) {
    while (!line.empty() && is_space(line.back())) line.remove_suffix(1);
    if (line.empty()) return;
    if (line[0] == '#') {
      read_comment(line.substr(1));
    } else if (feature_count_ == 0) {
      read_header(line);
    } else {
      with_precision(precision(), [&]<class T>(T) { read_row<T>(line); });
    }
  }

  void read_comment(std::string_view text) {
    if (text != kFloat32Comment) {
      table_.comments.emplace_back(text);
    } else if (row_count_ == 0) {
      declared_precision_ = Precision::kFloat32;
    }
  }

  void read_header(std::string_view line) {
    if (line.find('\0') != std::string_view::npos)
      throw_parse_error("this is not text, or it is UTF-16");
    const std::string_view width = pop_token(line);
    const Index feature_count = parse_unsigned(width);
    if (feature_count < 1)
      throw_parse_error("the header must start with the number of features, not ",
                        quote_token(width));
    if (feature_count > kMaxFeatures) {
      throw_parse_error("the header has ", quote_token(width), " features, and the limit is ",
                        kMaxFeatures);
    }
    feature_count_ = feature_count;

    const std::string_view topology = pop_token(line);
    if (is_keyword(topology, "lvq")) table_.header.kind = Kind::kLvq;
    if (topology.empty() || table_.header.kind == Kind::kLvq) return;
    const Index col_count = parse_unsigned(pop_token(line));
    const Index row_count = parse_unsigned(pop_token(line));
    const std::string_view neighborhood = pop_token(line);
    const bool is_hex = is_keyword(topology, "hexa");
    const bool is_bubble = is_keyword(neighborhood, "bubble");
    // In a data file, invalid grid fields are ignored.
    const auto check_field = [&](bool condition, const auto&... problem) {
      if (!condition && options_.codebook) throw_parse_error(problem...);
      return condition;
    };
    if (check_field(is_hex || is_keyword(topology, "rect"),
                    "the topology must be hexa, rect or lvq, not ", quote_token(topology)) &&
        check_field(col_count > 0 && row_count > 0,
                    "xdim and ydim must be whole numbers of at least 1") &&
        check_field(is_bubble || is_keyword(neighborhood, "gaussian"),
                    "the neighborhood must be bubble or gaussian, not ",
                    quote_token(neighborhood))) {
      if (row_count > Grid::kMaxUnits / col_count) {
        throw_parse_error("xdim times ydim exceeds the limit of ", Grid::kMaxUnits, " units");
      }
      table_.header = {is_bubble ? Kind::kBubbleMap : Kind::kGaussianMap,
                       Grid(row_count, col_count, is_hex ? Lattice::kHex : Lattice::kRect)};
    }
  }

  template <class T>
  [[nodiscard]] T parse_number(std::string_view token) const {
    const bool has_plus_sign = token.starts_with('+') && !token.starts_with("+-");
    const char* first = token.data() + (has_plus_sign ? 1 : 0);
    const char* last = token.data() + token.size();
    T value = 0;
    const auto [end, error] = parse_float(first, last, value);
    if (end == last && error == std::errc() && std::isfinite(value)) return value;
    if (end == last && error == std::errc::result_out_of_range) {
      if (std::is_same_v<T, float> && std::abs(parse_number<double>(token)) < 1) return 0;
      throw_parse_error(quote_token(token), " is outside the range of float", 8 * sizeof(T));
    }
    if (end != last && *end == ',') {
      throw_parse_error(
          quote_token(token),
          " is not a number: the decimal mark is '.', and values are separated by whitespace");
    }
    throw_parse_error(quote_token(token), " is not a finite number (a row has ", feature_count_,
                      " values, and a missing one is ", quote_token(options_.missing), ")");
  }

  template <class T>
  void read_row(std::string_view line) {
    if (const Index unit_count = get_expected_row_count();
        unit_count > 0 && row_count_ == unit_count) {
      throw_parse_error("the header has ", unit_count, " units, and this is one more");
    }
    // A line of n bytes has at most n values, regardless of the header.
    auto* values = static_cast<T*>(
        values_.reserve_bytes(std::min<Index>(feature_count_, std::ssize(line)) * sizeof(T)));
    bool is_empty = true;
    for (Index j = 0; j < feature_count_; ++j) {
      const std::string_view token = pop_token(line);
      if (token.empty())
        throw_parse_error("the row has ", j, " values, but the header says ", feature_count_);
      if (token != options_.missing) {
        values[j] = parse_number<T>(token);
        is_empty = false;
      } else if (options_.codebook) {
        throw_parse_error("value ", j + 1, " is missing, which a codebook does not allow");
      } else {
        values[j] = std::numeric_limits<T>::quiet_NaN();
      }
    }
    if (is_empty && !options_.keep_empty) return;
    read_extras(line);
    values_.commit_bytes(feature_count_ * sizeof(T));
    ++row_count_;
  }

  void read_extras(std::string_view line) {
    labels_.clear();
    for (std::string_view token = pop_token(line); !token.empty(); token = pop_token(line)) {
      if (token.starts_with(kWeightPrefix)) {
        read_weight(token.substr(kWeightPrefix.size()));
      } else if (token.starts_with(kFixedPrefix)) {
        read_fixed(token);
      } else {
        if (!is_token(token))
          throw_parse_error("the label ", quote_token(token), " has a control character");
        if (std::ssize(token) > kMaxLabelBytes) {
          throw_parse_error("the label ", quote_token(token), " exceeds the limit of ",
                            kMaxLabelBytes, " bytes");
        }
        labels_.append(token).push_back(' ');
      }
    }
    if (!labels_.empty()) {
      store_labels();
    } else if (options_.labelled) {
      throw_parse_error("the row has no label after its ", feature_count_, " values");
    }
  }

  void store_labels() {
    const auto [entry, is_new] =
        label_list_indices_.try_emplace(labels_, std::ssize(table_.label_lists));
    if (is_new) {
      std::vector<std::string>& list = table_.label_lists.emplace_back();
      for (std::string_view rest = labels_; rest.size() > 1;) list.emplace_back(pop_token(rest));
    }
    table_.labels.resize(row_count_, 0);
    table_.labels.push_back(static_cast<std::int32_t>(entry->second));
  }

  void read_weight(std::string_view text) {
    if (std::ssize(table_.weights) > row_count_) throw_parse_error("the row has weight= twice");
    if (text.starts_with('+')) text.remove_prefix(1);
    const char* last = std::to_address(text.end());
    double weight = NAN;
    if (parse_float(std::to_address(text.begin()), last, weight).ptr != last ||
        !std::isfinite(weight)) {
      throw_parse_error("weight= needs a number, not ", quote_token(text));
    }
    table_.weights.resize(row_count_, 1);
    table_.weights.push_back(weight > 0 ? weight : 1);
  }

  void read_fixed(std::string_view token) {
    if (std::ssize(table_.fixed) > 2 * row_count_) throw_parse_error("the row has fixed= twice");
    const std::string_view coordinates = token.substr(kFixedPrefix.size());
    const std::size_t comma = coordinates.find(',');
    const Index col = parse_unsigned(coordinates.substr(0, comma));
    const Index row =
        comma == std::string_view::npos ? -1 : parse_unsigned(coordinates.substr(comma + 1));
    if (std::min(col, row) < 0 || std::max(col, row) >= Grid::kMaxUnits) {
      throw_parse_error(quote_token(token),
                        " must give a unit's column and row, such as fixed=3,0");
    }
    const std::optional<Grid>& grid = options_.fixed_within;
    if (grid && (col >= grid->cols() || row >= grid->rows())) {
      throw_parse_error(quote_token(token), " is outside the grid, whose last unit is ",
                        grid->cols() - 1, ",", grid->rows() - 1);
    }
    table_.fixed.resize(2 * row_count_, -1);
    table_.fixed.insert(table_.fixed.end(), {col, row});
  }

  ReadOptions options_;
  Table table_;
  GrowingBuffer values_;
  Precision declared_precision_ = Precision::kFloat64;
  Index feature_count_ = 0;  // 0 until the header is read.
  Index row_count_ = 0;
  Index line_number_ = 1;
  std::string partial_line_;  // An incomplete line, continued by the next chunk.
  std::string labels_;        // The current row's labels, each followed by a space.
  std::unordered_map<std::string, Index> label_list_indices_;
};

Reader::Reader(ReadOptions options) : parser_(std::make_unique<Parser>(std::move(options))) {}
Reader::~Reader() = default;

void Reader::feed(std::string_view text) { parser_->feed(text); }

Table Reader::finish() {
  return std::exchange(parser_, std::make_unique<Parser>(parser_->options()))->finish();
}

}  // namespace somforge::pak
