#include "core/formats/tiff/handle.h"

#include <cstdarg>
#include <cstdio>

#include "core/base/error.h"
#include "core/formats/bytes.h"
#include "core/formats/tiff/fields.h"

namespace imgfilt {
namespace {

/// Keeps the first complaint about a handle. Returning 1 keeps libtiff's process-wide handlers out of it.
int note_error(TIFF* /*tiff*/, void* first, const char* /*module*/, const char* format, va_list arguments) {
  char text[256];
  std::vsnprintf(text, sizeof text, format, arguments);
  if (auto& complaint = *static_cast<std::string*>(first); complaint.empty()) complaint = text;
  return 1;
}

/// These codecs only warn of damage, and make up the pixels, so their warnings count as errors.
int note_warning(TIFF* tiff, void* first, const char* module, const char* format, va_list arguments) {
  const std::string_view source = module != nullptr ? module : "";
  const bool is_damage = source == "JPEGLib" || source == "PackBitsDecode" || source.starts_with("Fax");
  return is_damage ? note_error(tiff, first, module, format, arguments) : 1;
}

TiffHandle& handle_of(thandle_t client) { return *static_cast<TiffHandle*>(client); }

}  // namespace

TiffHandle::TiffHandle(const InputFile& file, std::uint64_t page) : file_(&file), directory_offset_(page) {
  const DirectoryReader reader(file);
  const bool is_big_endian = reader.is_big_endian();
  const std::size_t offset_bytes = reader.header_bytes() / 2;
  // libtiff is shown a header that points to the page, so that it need not walk through those before.
  file_header_ = file.read(0, offset_bytes) + number_bytes(page, offset_bytes, is_big_endian);
  // It is also shown none of the metadata, of which each handle would keep a copy.
  const std::size_t count_bytes = offset_bytes == 8 ? 8 : 2;
  const std::size_t entry_bytes = offset_bytes == 8 ? 20 : kEntryBytes;
  const std::string table = file.read(page, reader.link_position(page) - page);
  for (std::size_t at = count_bytes; at < table.size(); at += entry_bytes) {
    const auto tag = static_cast<std::uint16_t>(load_number(table, at, 2, is_big_endian));
    if (is_storage_field(tag) || tag == TIFFTAG_COLORMAP) directory_.append(table, at, entry_bytes);
  }
  directory_.insert(0, number_bytes(directory_.size() / entry_bytes, count_bytes, is_big_endian));
  directory_.resize(table.size());
  open("rmcO");  // neither mapped nor with its strips chopped, and their lists are read as they are needed
}

TiffHandle::TiffHandle() { open("wl"); }

void TiffHandle::open(const char* mode) {
  const std::unique_ptr<TIFFOpenOptions, void (*)(TIFFOpenOptions*)> options(TIFFOpenOptionsAlloc(),
                                                                             TIFFOpenOptionsFree);
  TIFFOpenOptionsSetErrorHandlerExtR(options.get(), note_error, &complaint_);
  TIFFOpenOptionsSetWarningHandlerExtR(options.get(), note_warning, &complaint_);
  const TIFFSizeProc size = [](thandle_t client) -> toff_t { return handle_of(client).size(); };
  const TIFFSeekProc seek = [](thandle_t client, toff_t offset, int whence) -> toff_t {
    TiffHandle& self = handle_of(client);
    return self.position_ = offset + (whence == SEEK_SET   ? 0
                                      : whence == SEEK_CUR ? self.position_
                                                           : self.size());
  };
  const TIFFReadWriteProc read = [](thandle_t client, void* target, tmsize_t count) {
    return handle_of(client).read(target, count);
  };
  const TIFFReadWriteProc write = [](thandle_t client, void* source, tmsize_t count) {
    handle_of(client).written_ += as_text(source, static_cast<std::size_t>(count));
    handle_of(client).position_ += static_cast<std::uint64_t>(count);
    return count;
  };
  tiff_.reset(TIFFClientOpenExt(
      "TIFF", mode, this, read, write, seek, [](thandle_t) { return 0; }, size, nullptr, nullptr,
      options.get()));
  if (tiff_) complaint_.clear();  // complaints that did not stop it from opening the file
  check(tiff_ != nullptr);
}

tmsize_t TiffHandle::read(void* target, tmsize_t count) {
  if (file_ == nullptr || position_ >= file_->size()) return 0;
  const std::size_t size = std::min(static_cast<std::uint64_t>(count), file_->size() - position_);
  try {
    file_->read(position_, target, size);
  } catch (const RunError& error) {
    complaint_ = error.what();
    return -1;
  }
  const auto lay_over = [&](std::uint64_t offset, const std::string& shown) {
    const std::uint64_t first = std::max(offset, position_);
    if (first < std::min(offset + shown.size(), position_ + size))
      shown.copy(static_cast<char*>(target) + (first - position_), position_ + size - first, first - offset);
  };
  lay_over(directory_offset_, directory_);
  lay_over(0, file_header_);
  position_ += size;
  return static_cast<tmsize_t>(size);
}

Field TiffHandle::stored_entry(std::uint16_t tag) const {
  const Directory entries = DirectoryReader(*file_).entries(directory_offset_);
  const Field* entry = find_field(entries, tag);
  return entry != nullptr ? *entry : Field();
}

std::vector<std::uint64_t> TiffHandle::stored_numbers(std::uint16_t tag) const {
  return DirectoryReader(*file_).part_of(stored_entry(tag), 0, limits::kChannels).numbers();
}

void TiffHandle::check(bool succeeded) const {
  if (succeeded && complaint_.empty()) return;
  const std::string cause = complaint_.empty() ? "libtiff gives no reason" : std::exchange(complaint_, {});
  if (file_ == nullptr) throw RunError("cannot compress the TIFF: " + cause);
  throw_damaged(cause);
}

}  // namespace imgfilt
