#include <gif_lib.h>

#include <memory>

#include "core/base/error.h"
#include "core/formats/gif/library.h"

namespace imgfilt {
namespace {

using namespace std::string_view_literals;
using GifFile = std::unique_ptr<GifFileType, void (*)(GifFileType*)>;

std::string_view cause_in(const GifFile& file) {
  const char* cause = GifErrorString(file->Error);
  return cause != nullptr ? cause : "an image cannot be read";
}

std::string unpack_image(std::string_view image) {
  // giflib reads only whole files, so a file header is put before the image.
  std::string_view pieces[] = {"GIF89a\xff\xff\xff\xff\0\0\0"sv, image};
  const auto read = [](GifFileType* file, GifByteType* target, int count) {
    auto* piece = static_cast<std::string_view*>(file->UserData);
    if (piece->empty()) ++piece;
    const std::size_t given = piece->copy(reinterpret_cast<char*>(target), count);
    piece->remove_prefix(given);
    return static_cast<int>(given);
  };
  int error = 0;
  const GifFile file(DGifOpen(pieces, read, &error), [](GifFileType* own) { DGifCloseFile(own, nullptr); });
  if (!file) throw std::bad_alloc();
  GifRecordType type{};
  bool is_read = DGifGetRecordType(file.get(), &type) == GIF_OK && DGifGetImageHeader(file.get()) == GIF_OK;
  const int width = file->Image.Width;
  std::string indices(is_read ? std::size_t{1} * width * file->Image.Height : 0, 0);
  for (std::size_t done = 0; is_read && done < indices.size(); done += width)
    is_read = DGifGetLine(file.get(), reinterpret_cast<GifPixelType*>(&indices[done]), width) == GIF_OK;
  if (!is_read) throw RunError("the file is damaged: {}", cause_in(file));
  return indices;
}

std::string pack_image(Region area, std::string colors, std::string indices) {
  std::string bytes;
  const auto write = [](GifFileType* file, const GifByteType* data, int count) {
    static_cast<std::string*>(file->UserData)->append(reinterpret_cast<const char*>(data), count);
    return count;
  };
  int error = 0;
  const GifFile file(EGifOpen(&bytes, write, &error), [](GifFileType* own) { EGifCloseFile(own, nullptr); });
  if (!file) throw std::bad_alloc();
  const int bits = GifBitSize(static_cast<int>(colors.size() / 3));
  colors.resize(std::size_t{3} << bits);
  const ColorMapObject map{1 << bits, bits, false, reinterpret_cast<GifColorType*>(colors.data())};
  const int width = area.columns.size();
  bool is_written = EGifPutImageDesc(file.get(), area.columns.begin, area.rows.begin, width, area.rows.size(),
                                     false, &map) == GIF_OK;
  for (std::size_t done = 0; is_written && done < indices.size(); done += width)
    is_written = EGifPutLine(file.get(), reinterpret_cast<GifPixelType*>(&indices[done]), width) == GIF_OK;
  if (!is_written) throw RunError("giflib cannot encode it: {}", cause_in(file));
  return std::string(bytes);  // a copy, because closing the file appends a trailer to `bytes`
}

const GifLibrary library{unpack_image, pack_image};

}  // namespace

extern "C" const GifLibrary* const imgfilt_gif_library = &library;

}  // namespace imgfilt
