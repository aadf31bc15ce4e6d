#include <numeric>

#include "core/formats/bytes.h"
#include "core/formats/codecs.h"
#include "core/formats/jpeg/scan_decoder.h"
#include "core/formats/jpeg/segments.h"
#include "core/formats/samples.h"

#include <jerror.h>  // after jpeglib.h, which it needs

namespace imgfilt {
namespace {

int sum_of(const JQUANT_TBL& table) { return std::accumulate(table.quantval, table.quantval + DCTSIZE2, 0); }

/// The lowest quality at which libjpeg's luminance table is as fine as this one.
int estimate_quality(const JQUANT_TBL& table) {
  static const std::array<int, 101> sums = [] {
    JpegState<jpeg_compress_struct> state;
    std::array<int, 101> result{};
    for (std::size_t quality = 1; quality <= 100; ++quality) {
      jpeg_set_quality(&state, static_cast<int>(quality), TRUE);
      result[quality] = sum_of(*state.quant_tbl_ptrs[0]);
    }
    return result;
  }();
  const int sum = sum_of(table);
  return static_cast<int>(
      std::find_if(sums.begin() + 1, sums.end() - 1, [&](int other) { return other <= sum; }) - sums.begin());
}

class JpegDecoder final : public Decoder {
 public:
  explicit JpegDecoder(const DecodeRequest& request)
      : file_(request.file),
        meter_(request.metadata),
        buffer_(std::min(kBufferBytes, request.file.size()), 0) {
    connect();
    jpeg_read_header(&state_, TRUE);
    request.memory.admit(state_.image_width, state_.image_height);
    if (state_.jpeg_color_space == JCS_UNKNOWN)
      throw RunError("a JPEG of {} components is not supported", state_.num_components);
    const int channels = state_.num_components;
    state_.scale_denom = request.settings.scale_denominator;
    jpeg_calc_output_dimensions(&state_);
    if (request.settings.scale_denominator > 1)
      header_.full_size = Size{static_cast<int>(state_.image_width), static_cast<int>(state_.image_height)};
    header_.shape = {static_cast<int>(state_.output_width),
                     static_cast<int>(state_.output_height),
                     {SampleType::u8, channels == 4 ? Color::cmyk : color_with_channels(channels)}};
    describe_storage(request.memory);
    read_metadata();
    if (!JpegPlanes::supports(state_)) return;
    state_.raw_data_out = TRUE;
    plan_ = ScanDecoder::plan(file_, state_, request.memory);
  }

  void read(Band band) override {
    state_.raw_data_out != 0 ? read_planes(band) : read_scanlines(band);
    if (band.rows.end < shape().height) return;
    if (scan_) return note_end(scan_->end(), false);
    while (jpeg_input_complete(&state_) == 0) jpeg_consume_input(&state_);
    jpeg_finish_decompress(&state_);
    note_end(offset_ - source_.bytes_in_buffer, late_segments_ > 0);
  }

  /// Looks for the end of the scan without decoding it. A file of several scans has been read whole already.
  void skip_rest(int /*row*/) override {
    start();
    int marker = jpeg_input_complete(&state_) != 0 ? JPEG_EOI : state_.unread_marker;
    for (bool is_escaped = false;
         marker == 0 || marker == 0xff || (marker >= JPEG_RST0 && marker < JPEG_RST0 + 8);) {
      if (source_.bytes_in_buffer == 0) refill();
      const JOCTET* const end = source_.next_input_byte + source_.bytes_in_buffer;
      const JOCTET* const next =
          is_escaped ? source_.next_input_byte : std::find(source_.next_input_byte, end - 1, 0xff);
      marker = is_escaped ? *next : 0;
      is_escaped = *next == 0xff;
      source_.next_input_byte = next + 1;
      source_.bytes_in_buffer = static_cast<std::size_t>(end - next - 1);
    }
    note_end(marker == JPEG_EOI ? offset_ - source_.bytes_in_buffer : file_.size(),
             marker != JPEG_EOI || late_segments_ > 0);
  }

  bool finds_losses_late() const override { return true; }

 private:
  static constexpr std::uint64_t kBufferBytes = 128 << 10;

  template <class Info>
  static JpegDecoder& owner(Info* info) {
    return *static_cast<JpegDecoder*>(info->client_data);
  }

  void start() {
    if (!std::exchange(is_started_, true)) jpeg_start_decompress(&state_);
  }

  void read_planes(Band band) {
    if (!planes_) {
      start();
      planes_.emplace(state_, plan_ ? plan_->group_rows : 1);
      if (plan_) scan_.emplace(file_, offset_ - source_.bytes_in_buffer, state_, *plan_);
    }
    for (Span rows{0, band.rows.begin}; rows.end < band.rows.end; planes_->convert(band.part(rows))) {
      if (planes_->ready_rows(mcu_rows_read_) <= rows.end) read_mcu_rows();
      rows = {rows.end, std::min(planes_->ready_rows(mcu_rows_read_), band.rows.end)};
    }
  }

  void read_mcu_rows() {
    if (const std::optional<int> read = scan_ ? scan_->read_group(*planes_) : std::nullopt)
      return void(mcu_rows_read_ = *read);
    // If our own decoder has given up, libjpeg starts from the top and reports any damage.
    scan_.reset();
    ++mcu_rows_read_;
    for (int row = static_cast<int>(state_.output_iMCU_row); row < mcu_rows_read_; ++row)
      planes_->read(state_, row);
  }

  void read_scanlines(Band band) {
    start();
    // libjpeg-turbo writes aligned rows with non-temporal stores, which would make the filter miss the cache.
    const std::size_t bytes = shape().row_bytes();
    std::vector<JSAMPLE> room(bytes + 1);
    JSAMPROW unaligned = room.data() + 1;
    for (int y = band.rows.begin; y < band.rows.end; ++y) {
      jpeg_read_scanlines(&state_, &unaligned, 1);
      if (shape().format.color == Color::cmyk) {  // as Adobe writes it, 255 is no ink
        invert_bytes(unaligned, band.row<JSAMPLE>(y), bytes);
      } else {
        std::copy_n(unaligned, bytes, band.row<JSAMPLE>(y));
      }
    }
  }

  void note_end(std::uint64_t image_end, bool has_late_segments) {
    if (has_late_segments)
      header_.losses.push_back(
          {"the segments that follow the start of its pixels are left out", Severity::calibration});
    note_jpeg_trailer(segments_, file_, image_end, header_);
  }

  void connect() {
    state_.client_data = this;
    state_.src = &source_;
    state_.progress = &progress_;
    const jpeg_marker_parser_method read = [](j_decompress_ptr info) -> boolean {
      owner(info).read_segment(info->unread_marker);
      return TRUE;
    };
    for (int marker = JPEG_APP0; marker < JPEG_APP0 + 16; ++marker)
      jpeg_set_marker_processor(&state_, marker, read);
    jpeg_set_marker_processor(&state_, JPEG_COM, read);
    source_.init_source = source_.term_source = [](j_decompress_ptr) {};
    source_.resync_to_restart = jpeg_resync_to_restart;
    source_.fill_input_buffer = [](j_decompress_ptr info) -> boolean {
      owner(info).refill();
      return TRUE;
    };
    source_.skip_input_data = [](j_decompress_ptr info, long count) {
      const auto wanted = static_cast<std::size_t>(std::max(count, 0L));
      const std::size_t buffered = std::min(wanted, info->src->bytes_in_buffer);
      info->src->next_input_byte += buffered;
      info->src->bytes_in_buffer -= buffered;
      owner(info).offset_ += wanted - buffered;
    };
    state_.errors.emit_message = [](j_common_ptr info, int level) {
      if (level < 0) owner(info).judge_warning(info);
    };
    state_.errors.error_exit = [](j_common_ptr info) {
      const int code = info->err->msg_code;
      if (code != JERR_BAD_PRECISION && code != JERR_SOF_UNSUPPORTED) throw_damaged(jpeg_message(info));
      throw RunError(jpeg_message(info) + "; only 8-bit lossy JPEG is supported");
    };
    progress_.progress_monitor = [](j_common_ptr info) {
      constexpr int kMostScans = 500;  // each costs a pass over the image, however few bytes it has
      if (owner(info).state_.input_scan_number > kMostScans) throw_damaged("it has over 500 scans");
    };
  }

  void refill() {
    if (offset_ >= file_.size()) throw_truncated();
    const std::size_t count = std::min<std::uint64_t>(buffer_.size(), file_.size() - offset_);
    file_.read(offset_, buffer_.data(), count);
    offset_ += count;
    source_.next_input_byte = unsigned_data(buffer_);
    source_.bytes_in_buffer = count;
  }

  /// libjpeg only warns of damage, and makes up the pixels.
  void judge_warning(j_common_ptr info) {
    const int code = info->err->msg_code;
    if (code == JWRN_ADOBE_XFORM || code == JWRN_NOT_SEQUENTIAL) return;
    if (code == JWRN_EXTRANEOUS_DATA && (state_.input_scan_number == 0 || skipped_only_padding())) return;
    throw_damaged(jpeg_message(info));
  }

  /// Cameras pad a scan with zeros or a few stray bytes. More than that means that the scan is damaged.
  bool skipped_only_padding() const {
    const auto count = static_cast<std::uint64_t>(state_.errors.msg_parm.i[0]);
    if (count <= kStrayBytes) return true;
    // libjpeg keeps the source's position at the marker while it skips.
    const std::uint64_t marker = offset_ - source_.bytes_in_buffer;
    const std::string skipped =
        file_.read(marker - std::min(marker, count - kStrayBytes), count - kStrayBytes);
    return skipped.find_first_not_of('\0') == std::string::npos;
  }

  void describe_storage(MemoryLease& memory) {
    std::uint64_t coefficients = 0;
    for (const jpeg_component_info& part : std::span(state_.comp_info, state_.num_components)) {
      header_.storage.jpeg_sampling.push_back({part.h_samp_factor, part.v_samp_factor});
      coefficients += std::uint64_t{part.width_in_blocks} * part.height_in_blocks * sizeof(JBLOCK);
    }
    const int table = state_.comp_info[0].quant_tbl_no;
    if (table < NUM_QUANT_TBLS && state_.quant_tbl_ptrs[table] != nullptr)
      header_.storage.jpeg_quality = estimate_quality(*state_.quant_tbl_ptrs[table]);
    if (jpeg_has_multiple_scans(&state_) != 0)
      memory.take(coefficients, "a progressive JPEG cannot be read in strips, and");
  }

  void read_metadata() {
    if (state_.saw_JFIF_marker != 0 && state_.X_density > 0 && state_.Y_density > 0 &&
        state_.density_unit <= 2 && (state_.density_unit != 0 || state_.X_density != state_.Y_density)) {
      header_.metadata.resolution = {static_cast<double>(state_.X_density),
                                     static_cast<double>(state_.Y_density),
                                     static_cast<Resolution::Unit>(state_.density_unit)};
    }
    adopt_segments(segments_, header_, meter_);
  }

  /// Reads an APPn or COM segment, because libjpeg would keep them in a list that it walks for each new one.
  /// JFIF's and Adobe's segments tell the colour space, so their values are passed on to libjpeg.
  void read_segment(int marker) {
    const std::uint64_t start = offset_ - source_.bytes_in_buffer;
    const std::uint32_t size = std::max(load_big(file_.read(start, 2), 0, 2), 2U);
    source_.skip_input_data(&state_, size);
    if (state_.input_scan_number > 0) return check_piece_count(segments_.size() + ++late_segments_);
    if (!meter_.admit(size)) return;
    const std::string& data =
        segments_.emplace_back(Chunk{big_bytes(marker, 1), file_.read(start + 2, size - 2)}).data;
    if (marker == JPEG_APP0 && data.size() >= 14 && data.starts_with(std::string_view("JFIF\0", 5))) {
      state_.saw_JFIF_marker = TRUE;
      state_.density_unit = static_cast<UINT8>(load_big(data, 7, 1));
      state_.X_density = static_cast<UINT16>(load_big(data, 8, 2));
      state_.Y_density = static_cast<UINT16>(load_big(data, 10, 2));
    } else if (marker == JPEG_APP0 + 14 && data.size() >= 12 && data.starts_with("Adobe")) {
      state_.saw_Adobe_marker = TRUE;
      state_.Adobe_transform = static_cast<UINT8>(load_big(data, 11, 1));
    }
  }

  const InputFile& file_;
  MetadataMeter& meter_;
  std::vector<Chunk> segments_;
  std::size_t late_segments_ = 0;  // counts the segments after the start of the first scan
  std::string buffer_;
  std::uint64_t offset_ = 0;  // of the first byte that is not yet in the buffer
  jpeg_source_mgr source_{};
  jpeg_progress_mgr progress_{};
  JpegState<jpeg_decompress_struct> state_;
  bool is_started_ = false;
  std::optional<JpegPlanes> planes_;
  int mcu_rows_read_ = 0;
  std::optional<ScanDecoder::Plan> plan_;
  std::optional<ScanDecoder> scan_;
};

}  // namespace

std::unique_ptr<Decoder> decode_jpeg(const DecodeRequest& request) {
  return std::make_unique<JpegDecoder>(request);
}

}  // namespace imgfilt
