#pragma once

#include <tiffio.h>

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "core/files/input_file.h"

namespace imgfilt {

/// One of libtiff's handles, for one thread at a time, with its complaints turned into exceptions.
class TiffHandle {
 public:
  /// Reads the page whose directory is at `page`.
  TiffHandle(const InputFile& file, std::uint64_t page);
  /// Writes to memory.
  TiffHandle();
  TiffHandle(const TiffHandle&) = delete;
  TiffHandle& operator=(const TiffHandle&) = delete;

  TIFF* get() const { return tiff_.get(); }

  template <class Value>
  Value field(std::uint32_t tag, Value fallback = {}) const {
    TIFFGetFieldDefaulted(get(), tag, &fallback);
    return fallback;
  }

  /// A field's numbers as the file has them. libtiff makes up some that are missing.
  std::vector<std::uint64_t> stored_numbers(std::uint16_t tag) const;

  /// Throws if the call failed, or if a codec met damage and carried on.
  void check(bool succeeded) const;

  /// What was written since the last call.
  std::string take_written() { return std::exchange(written_, {}); }

 private:
  void open(const char* mode);
  tmsize_t read(void* target, tmsize_t count);

  const InputFile* file_ = nullptr;
  std::string file_header_;
  std::uint64_t position_ = 0;
  std::string written_;
  std::unique_ptr<TIFF, void (*)(TIFF*)> tiff_{nullptr, TIFFCleanup};
};

}  // namespace imgfilt
