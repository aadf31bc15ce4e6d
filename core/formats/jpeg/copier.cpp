// From JPEG to JPEG with no filter, only the metadata is written anew. The coded pixels pass through.

#include "core/formats/codecs.h"
#include "core/formats/jpeg/library.h"
#include "core/formats/jpeg/segments.h"

namespace imgfilt {
namespace {

using namespace std::string_view_literals;

/// Transcodes a JPEG losslessly into progressive scans with optimised Huffman tables.
InputFile as_progressive(const InputFile& file) {
  const std::string bytes = file.read(0, file.size());
  JpegState<jpeg_decompress_struct> source;
  source.errors.emit_message = [](j_common_ptr, int) {};  // the decoder has judged the warnings
  jpeg_mem_src(&source, unsigned_data(bytes), bytes.size());
  jpeg_read_header(&source, TRUE);
  jvirt_barray_ptr* const coefficients = jpeg_read_coefficients(&source);
  JpegState<jpeg_compress_struct> target;
  StringDestination destination(bytes.size());
  target.dest = &destination;
  jpeg_copy_critical_parameters(&source, &target);
  jpeg_simple_progression(&target);
  jpeg_write_coefficients(&target, coefficients);
  jpeg_finish_compress(&target);
  Descriptor scratch = open_scratch_file();
  if (!write_fully(scratch.get(), destination.bytes))
    throw_system_error("cannot keep it in a temporary file (TMPDIR)");
  return InputFile(std::move(scratch));
}

/// The copier ignores the decoded rows that it is given. Decoding them has shown that the file is intact.
class JpegCopier final : public Encoder {
 public:
  JpegCopier(const EncodeRequest& request, const InputFile& input) : request_(request), input_(input) {}

  int begin_page(const Header& header, MemoryLease& memory) override {
    metadata_ = metadata_segments(header.metadata, request_.losses);
    has_resolution_ = header.metadata.resolution.has_value();
    if (is_progressive())
      memory.take(header.shape.bytes() * sizeof(JCOEF) + 4 * input_.size(),
                  "a progressive JPEG cannot be written in strips, and");
    return default_block_rows(header.shape);
  }

  void write(ConstBand rows, const Block& /*block*/) override {
    if (rows.rows.end == rows.shape.height) is_progressive() ? copy(as_progressive(input_)) : copy(input_);
  }

 private:
  static constexpr std::uint64_t kPieceBytes = 256 << 10;

  bool is_progressive() const { return request_.settings.compression == Compression::small; }

  void copy(const InputFile& file) {
    request_.file.write(marker_bytes(kStartOfImage));
    for (std::uint64_t offset = 2;;) {
      offset = advance_to_marker(file, offset, false);
      const std::uint32_t marker = load_big(file.read(offset, 2), 1, 1);
      if (marker == JPEG_EOI) break;
      const std::string data =
          file.read(offset + 4, std::max(load_big(file.read(offset + 2, 2), 0, 2), 2U) - 2);
      offset += 4 + data.size();
      write_segment(static_cast<int>(marker), data);
      if (marker == kStartOfScan) offset = advance_to_marker(file, offset, true);
    }
    request_.file.write(marker_bytes(JPEG_EOI));
  }

  /// JFIF's and Adobe's segments stay, since they tell a decoder what the components are.
  void write_segment(int marker, std::string data) {
    constexpr std::size_t kSettingsBytes = 12;  // in both segments; in JFIF a thumbnail may follow
    const bool is_jfif = marker == JPEG_APP0 && data.starts_with("JFIF\0"sv) && data.size() >= kSettingsBytes;
    const bool is_adobe =
        marker == JPEG_APP0 + 14 && data.starts_with("Adobe") && data.size() >= kSettingsBytes;
    if (is_jfif || is_adobe) {
      data.resize(kSettingsBytes);
    } else if (marker == JPEG_COM || (marker >= JPEG_APP0 && marker < JPEG_APP0 + 16)) {
      return;
    }
    if (is_jfif && !has_resolution_) data.replace(7, 5, "\0\0\1\0\1"sv);
    if (is_jfif) data.append(2, 0);
    if (!is_jfif) request_.file.write(std::exchange(metadata_, {}));
    request_.file.write(segment_bytes(marker, data));
  }

  /// Returns the offset of the next marker that starts a segment or ends the image. Within a scan, the bytes
  /// before the marker are copied to the output. Elsewhere they are stray bytes, and are skipped.
  std::uint64_t advance_to_marker(const InputFile& file, std::uint64_t offset, bool is_in_scan) {
    const auto ends_scan = [](unsigned char code) {
      return code >= kStartOfFrame && code != 0xff && (code < JPEG_RST0 || code > kStartOfImage);
    };
    for (std::uint64_t wanted = 2;; wanted = kPieceBytes) {
      const std::string piece = file.read_up_to(offset, wanted);
      if (piece.size() < 2) throw_truncated();
      std::size_t at = piece.find('\xff');
      while (at < piece.size() - 1 && !ends_scan(piece[at + 1])) at = piece.find('\xff', at + 1);
      const std::size_t passed = std::min(at, piece.size() - 1);
      if (is_in_scan) request_.file.write(std::string_view(piece).substr(0, passed));
      offset += passed;
      if (at < piece.size() - 1) return offset;
    }
  }

  EncodeRequest request_;
  const InputFile& input_;
  std::string metadata_;
  bool has_resolution_ = false;
};

}  // namespace

std::unique_ptr<Encoder> copy_jpeg(const EncodeRequest& request, const InputFile& input) {
  return std::make_unique<JpegCopier>(request, input);
}

}  // namespace imgfilt
