#pragma once

#include <tiffio.h>

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "core/formats/metadata/directory.h"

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

  /// A field as the file has it, without its value. A missing one has a count of 0; libtiff may make it up.
  Field stored_entry(std::uint16_t tag) const;
  /// Of a field that has a number for each channel at most.
  std::vector<std::uint64_t> stored_numbers(std::uint16_t tag) const;

  /// Throws if the call failed, or if a codec met damage and carried on.
  void check(bool succeeded) const;

  /// What was written since the last call.
  std::string take_written() { return std::exchange(written_, {}); }

 private:
  void open(const char* mode);
  std::uint64_t size() const { return file_ != nullptr ? file_->size() : position_; }
  tmsize_t read(void* target, tmsize_t count);

  const InputFile* file_ = nullptr;
  // What libtiff is shown in place of the file's own:
  std::string file_header_;
  std::string directory_;
  std::uint64_t directory_offset_ = 0;

  std::uint64_t position_ = 0;
  std::string written_;
  mutable std::string complaint_;
  std::unique_ptr<TIFF, void (*)(TIFF*)> tiff_{nullptr, TIFFCleanup};
};

}  // namespace imgfilt
