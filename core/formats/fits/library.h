#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace imgfilt {

/// A header and data unit (HDU). A compressed image is described as if it were not compressed.
struct FitsUnit {
  bool is_image = false;
  int bitpix = 0;
  std::vector<std::int64_t> lengths;  // the fastest-varying axis first
  double zero = 0;
  double scale = 1;
  std::optional<double> blank;
  std::uint64_t header_bytes = 0;
  // The tile fields apply to a compressed image.
  std::int64_t tile_rows = 1;
  std::uint64_t tile_bytes = 0;  // the memory that decoding takes
  std::uint64_t end = 0;         // the offset at which the unit ends
};

/// An open FITS file, for one thread at a time. Its methods throw a RunError that gives the cause.
class FitsFile {
 public:
  virtual ~FitsFile() = default;

  /// Moves to the unit with this number, counted from 0. Returns nothing past the last unit.
  virtual std::optional<FitsUnit> move_to(int unit) = 0;
  /// Returns the current unit's cards, of 80 characters each. They may include the END card.
  virtual std::string cards() = 0;
  enum class Damage : std::uint8_t { none, header, data };
  /// Checks the current unit's CHECKSUM and DATASUM, if it has them.
  virtual Damage verify() = 0;
  /// Reads the current unit's numbers as stored, without scaling, but in native byte order.
  virtual void read(std::int64_t first, std::int64_t count, void* numbers) = 0;
};

/// The CFITSIO module's interface.
struct FitsLibrary {
  std::unique_ptr<FitsFile> (*open)(const std::string& path);
};

}  // namespace imgfilt
