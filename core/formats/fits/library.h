#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace imgfilt {

/// A header and its data. A compressed image is described as it would be without the compression.
struct FitsUnit {
  bool is_image = false;
  int bitpix = 0;
  std::vector<std::int64_t> lengths;  // the fastest first
  double zero = 0;
  double scale = 1;
  std::optional<double> blank;
  std::uint64_t header_bytes = 0;
  // Of a compressed image:
  std::int64_t tile_rows = 1;
  std::uint64_t tile_bytes = 0;  // the memory that decoding takes
  std::uint64_t end = 0;         // in the file
};

/// For one thread at a time. It throws a RunError with the cause.
class FitsFile {
 public:
  virtual ~FitsFile() = default;

  /// Moves to the unit with this number, from 0. Empty past the last.
  virtual std::optional<FitsUnit> move_to(int unit) = 0;
  /// Those of the current unit, of 80 characters each, and perhaps the END.
  virtual std::string cards() = 0;
  enum class Damage : std::uint8_t { none, header, data };
  /// What the current unit's CHECKSUM and DATASUM show, if it has them.
  virtual Damage verify() = 0;
  /// Its numbers as they are stored, but in this machine's byte order.
  virtual void read(std::int64_t first, std::int64_t count, void* numbers) = 0;
};

/// What the module offers.
class FitsLibrary {
 public:
  virtual std::unique_ptr<FitsFile> open(const std::string& path) const = 0;

 protected:
  ~FitsLibrary() = default;
};

}  // namespace imgfilt
