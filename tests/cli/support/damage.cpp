#include "tests/cli/support/damage.h"

#include <sys/mman.h>

#include "core/error.h"
#include "core/formats/accounting.h"
#include "core/formats/bytes.h"
#include "core/formats/codecs.h"
#include "core/formats/document.h"
#include "core/formats/jpeg/segments.h"
#include "core/formats/metadata/metadata.h"
#include "core/formats/png/chunks.h"
#include "core/formats/tiff/description.h"
#include "core/formats/tiff/fields.h"

namespace imgfilt::test {
namespace {

void read_page(const Document& document, PageKey page) {
  MemoryBudget budget{.memory = std::uint64_t{64} << 20, .pixels = 1 << 20};
  MemoryLease memory(budget);
  Picture picture(document, page, memory);
  for (const Format& format : formats()) {
    if (!format.capacity.metadata.exif_and_xmp ||
        std::max(picture.shape().width, picture.shape().height) > format.capacity.side)
      continue;
    const bool is_tiff = format.capacity.pages;
    Header header =
        output_header(picture.header(),
                      {.result = picture.shape().with({SampleType::u16, picture.shape().format.color}),
                       .changes_values = true,
                       .strips_location = !is_tiff},
                      format);
    metadata_segments(header.metadata, header.losses);
    chunks_before_pixels(header, header.losses);
    serialize(metadata_fields(header));
  }
  exif_color_space(picture.header().metadata.exif);
  describe_series(picture.header(), 2);

  constexpr int kStripRows = 7;
  Image strip(picture.shape(), kStripRows);
  for (int y = 0; y < picture.shape().height; y += kStripRows) {
    picture.read(strip.as_rows({y, std::min(y + kStripRows, picture.shape().height)}));
  }
}

}  // namespace

bool try_to_read(const std::string& bytes) {
  constexpr int kMostPages = 3;
  const auto open = [&](std::optional<int> page) {
    Descriptor file(memfd_create("image", MFD_CLOEXEC));
    if (!write_fully(file.get(), bytes)) throw std::logic_error("cannot make a file in memory");
    return Document(InputFile(std::move(file)), page);
  };
  try {
    for (int page = 1; page <= kMostPages; ++page) {
      const Document document = open(page);
      read_page(document, document.pages()[0]);
      if (!document.has_other_pages()) break;
    }
    return true;
  } catch (const RunError& error) {
    return std::string_view(error.what()).starts_with("there is no page");
  }
}

void mend_png_checksums(std::string& bytes) {
  if (!bytes.starts_with(kPngSignature)) return;
  for (std::size_t at = kPngSignature.size(); at + 12 <= bytes.size();) {
    const std::size_t length = load_big(bytes, at, 4);
    if (length > bytes.size() - at - 12) return;
    bytes.replace(at + 8 + length, 4,
                  big_bytes(update_crc(0, std::string_view(bytes).substr(at + 4, length + 4)), 4));
    at += length + 12;
  }
}

}  // namespace imgfilt::test
