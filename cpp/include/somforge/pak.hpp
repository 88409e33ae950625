#pragma once

// Parses and formats SOM_PAK and LVQ_PAK .dat and .cod text. The caller performs the file I/O.

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "somforge/grid.hpp"
#include "somforge/rows.hpp"

namespace somforge::pak {

inline constexpr Index kMaxFeatures = Index{1} << 24;
inline constexpr Index kMaxLabelBytes = 1024;

/// @param features The feature count of the file, or 0 before its header.
/// @return The maximum line length in bytes.
constexpr Index max_line_bytes(Index features) { return (Index{1} << 24) + (32 * features); }

enum class Kind : std::uint8_t { kData, kLvq, kBubbleMap, kGaussianMap };

/// The header fields that follow the feature count.
struct Header {
  Kind kind = Kind::kData;
  std::optional<Grid> grid{};  ///< Set for kBubbleMap and kGaussianMap.
};

/// The content of a file. A per-row vector is empty if no row has that field.
struct Table {
  Header header;
  Rows rows;  ///< Contiguous, and valid while `storage` lives.
  std::shared_ptr<void> storage;
  std::vector<std::vector<std::string>> label_lists;  ///< Distinct label lists; the first is empty.
  std::vector<std::int32_t> labels;                   ///< Each row's index into `label_lists`.
  std::vector<double> weights;                        ///< Row weights; 1 if absent or not positive.
  std::vector<Index> fixed;                           ///< (rows, 2): column and row, or (-1, -1).
  std::vector<std::string> comments;                  ///< Comment lines, without the leading '#'.
};

struct ReadOptions {
  /// The token that denotes a missing value.
  std::string missing = "x";
  /// The default is float64, unless a comment in the file declares float32.
  std::optional<Precision> precision{};
  bool keep_empty = false;  ///< Keep the rows that have no values.
  bool codebook = false;    ///< Require a valid header, no missing value, and one row per unit.
  bool labelled = false;    ///< Require a label on every row.
  std::optional<Grid> fixed_within{};  ///< Require each `fixed=` unit to lie on this grid.
};

/// A streaming parser. Error messages start with the line number. Memory is proportional to the
/// rows parsed, never to sizes declared in the header.
class SOMFORGE_API Reader {
 public:
  /// @param options Parsing and validation options.
  explicit Reader(ReadOptions options = {});
  Reader(const Reader&) = delete;
  Reader& operator=(const Reader&) = delete;
  ~Reader();

  /// @param text The next chunk of the file, of any length. It may end within a line.
  void feed(std::string_view text);
  /// Completes the file and resets the reader.
  /// @return The parsed content.
  Table finish();

 private:
  class Parser;
  std::unique_ptr<Parser> parser_;
};

/// Optional per-row fields, as in Table. Null means absent.
struct Extras {
  const Index* labels = nullptr;  ///< Indices into `label_lists`; size `rows.count`.
  const Index* fixed = nullptr;   ///< (column, row) pairs; size `2 * rows.count`.
};

/// Formats text that round-trips through Reader, and throws std::invalid_argument for content that
/// would not.
class SOMFORGE_API Writer {
 public:
  /// @param label_lists The label lists that Extras::labels indexes.
  /// @param missing The token that denotes a missing value.
  explicit Writer(const std::vector<std::vector<std::string>>& label_lists = {},
                  std::string missing = "x");

  /// @param header File kind and grid.
  /// @param rows Determines the feature count and the precision.
  /// @param comments Single-line comments, without the leading '#'.
  /// @return The header line and the comment lines.
  std::string head(const Header& header, const Rows& rows,
                   const std::vector<std::string>& comments);
  /// @param rows Values and weights.
  /// @param extras Labels and fixed winners.
  /// @return One line per row.
  std::string lines(const Rows& rows, const Extras& extras = {});

  /// @return Whether the output so far is within the limits of SOM_PAK and LVQ_PAK: lines of 9,999
  ///   characters, and 16-bit integers in the header.
  [[nodiscard]] bool suits_originals() const { return suits_originals_; }

 private:
  void end_line(std::string& text, std::size_t start, Index features);

  std::vector<std::string> label_texts_;
  std::string missing_;
  bool suits_originals_ = true;
};

}  // namespace somforge::pak
