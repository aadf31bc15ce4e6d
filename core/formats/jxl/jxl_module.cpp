#include <jxl/decode_cxx.h>
#include <jxl/encode_cxx.h>

#include <atomic>

#include "core/formats/bytes.h"
#include "core/formats/jxl/library.h"

namespace imgfilt {
namespace {

JxlParallelRetCode run_in_parallel(void* opaque, void* job, JxlParallelRunInit start,
                                   JxlParallelRunFunction work, std::uint32_t begin, std::uint32_t end) {
  const auto& host = *static_cast<const JxlHost*>(opaque);
  const int threads = std::clamp(static_cast<int>(end - begin), 1, host.threads);
  if (const JxlParallelRetCode code = start(job, threads); code != 0) return code;
  std::atomic next = begin;
  host.for_each_in_parallel(threads, [&](int thread) {
    for (std::uint32_t item = next++; item < end; item = next++) work(job, item, thread);
  });
  return 0;
}

JxlPixelFormat layout_of(PixelFormat format, std::size_t alignment = 0) {
  const JxlDataType type = format.type == SampleType::u8    ? JXL_TYPE_UINT8
                           : format.type == SampleType::u16 ? JXL_TYPE_UINT16
                                                            : JXL_TYPE_FLOAT;
  return {static_cast<std::uint32_t>(format.channels()), type, JXL_NATIVE_ENDIAN, alignment};
}

/// Calls a libjxl colour query with or without the unused argument that version 0.9 removed.
template <class Function, class... Rest>
bool ask_color(Function function, const JxlDecoder* decoder, JxlColorProfileTarget target, Rest... rest) {
  if constexpr (std::is_invocable_v<Function, const JxlDecoder*, JxlColorProfileTarget, Rest...>)
    return function(decoder, target, rest...) == JXL_DEC_SUCCESS;
  else
    return function(decoder, nullptr, target, rest...) == JXL_DEC_SUCCESS;
}

[[noreturn]] void throw_unreadable() { throw RunError("the file is damaged: libjxl cannot decode it"); }

void check(JxlDecoderStatus status) {
  if (status != JXL_DEC_SUCCESS) throw_unreadable();
}

/// One pass of the decoder over the file, which is fed to libjxl piece by piece.
class Reading {
 public:
  Reading(const JxlHost& host, int events) : host_(host) {
    check(JxlDecoderSetParallelRunner(get(), run_in_parallel, const_cast<JxlHost*>(&host)));
    check(JxlDecoderSetUnpremultiplyAlpha(get(), JXL_TRUE));
    check(JxlDecoderSubscribeEvents(get(), events));
  }

  JxlDecoder* get() const { return decoder_.get(); }

  JxlDecoderStatus next_event() {
    constexpr std::size_t kPieceBytes = 1 << 20;
    for (;;) {
      const JxlDecoderStatus status = offset_ == 0 ? JXL_DEC_NEED_MORE_INPUT : JxlDecoderProcessInput(get());
      if (status == JXL_DEC_ERROR && is_at_end_)
        throw RunError("the file is truncated or damaged: libjxl cannot decode it");
      if (status == JXL_DEC_ERROR) throw_unreadable();
      if (status != JXL_DEC_NEED_MORE_INPUT) return status;
      if (is_at_end_) throw RunError("the file is truncated; fetch or copy it again");
      input_.erase(0, input_.size() - JxlDecoderReleaseInput(get()));
      const std::string piece = host_.read(offset_, std::max(kPieceBytes, input_.size()));
      offset_ += piece.size();
      input_ += piece;
      check(JxlDecoderSetInput(get(), unsigned_data(input_), input_.size()));
      is_at_end_ = host_.read(offset_, 1).empty();
      if (is_at_end_) JxlDecoderCloseInput(get());
    }
  }

  /// The offset at which the image's data ends. Valid after the last event.
  std::uint64_t end() { return offset_ - JxlDecoderReleaseInput(get()); }

  /// Returns the basic info, and sets `shape` to that of the upright image. Throws if the host refuses it.
  JxlBasicInfo admitted_info(Shape& shape) const {
    JxlBasicInfo info{};
    check(JxlDecoderGetBasicInfo(get(), &info));
    const bool is_real = info.exponent_bits_per_sample > 0 || info.bits_per_sample > 16;
    shape = {
        static_cast<int>(info.xsize),
        static_cast<int>(info.ysize),
        {is_real                                               ? SampleType::f32
         : std::max(info.bits_per_sample, info.alpha_bits) > 8 ? SampleType::u16
                                                               : SampleType::u8,
         color_with_channels(static_cast<int>(info.num_color_channels) + (info.alpha_bits > 0 ? 1 : 0))}};
    host_.admit(shape, info.have_animation != 0);
    return info;
  }

 private:
  const JxlHost& host_;
  JxlDecoderPtr decoder_ = JxlDecoderMake(nullptr);
  std::string input_;
  std::uint64_t offset_ = 0;
  bool is_at_end_ = false;
};

/// A decoder that turns the pixels upright does not tell that it does, so this asks one that would not.
bool has_orientation(const JxlHost& host) {
  Reading reading(host, JXL_DEC_BASIC_INFO);
  check(JxlDecoderSetKeepOrientation(reading.get(), JXL_TRUE));
  reading.next_event();
  JxlBasicInfo info{};
  check(JxlDecoderGetBasicInfo(reading.get(), &info));
  return info.orientation != JXL_ORIENT_IDENTITY;
}

class JxlPlayer final : public Player {
 public:
  explicit JxlPlayer(JxlHost host) : host_(std::move(host)) {
    Reading reading(host_, JXL_DEC_BASIC_INFO | JXL_DEC_COLOR_ENCODING | JXL_DEC_FRAME | JXL_DEC_BOX);
    check(JxlDecoderSetDecompressBoxes(reading.get(), JXL_TRUE));
    check(JxlDecoderSetCoalescing(reading.get(), JXL_FALSE));  // so that each layer is reported
    for (JxlDecoderStatus event{}; (event = reading.next_event()) != JXL_DEC_SUCCESS;) {
      if (event == JXL_DEC_BASIC_INFO) read_info(reading);
      if (event == JXL_DEC_COLOR_ENCODING) read_color(reading.get());
      if (event == JXL_DEC_FRAME) read_duration(reading.get());
      if (event == JXL_DEC_BOX) begin_box(reading.get());
      if (event == JXL_DEC_BOX_NEED_MORE_OUTPUT) grow_box(reading.get());
    }
    end_box(reading.get());
    // Only decoding tells where a file without boxes ends.
    finds_losses_late = info_.have_container == 0;
    if (durations.empty()) throw RunError("the file is truncated; fetch or copy it again");
    host_.admit_metadata = nullptr;
    host_.admit = nullptr;  // both callbacks are valid only while the file is being opened
    header.storage.is_lossless = info_.uses_original_profile != 0 && !was_jpeg_;
    header.storage.is_lossy = !header.storage.is_lossless;
  }

 private:
  void read_info(const Reading& reading) {
    info_ = reading.admitted_info(header.shape);
    working_bytes = jxl_working_bytes(header.shape);
    is_turned = has_orientation(host_);
    header.plays = info_.animation.num_loops;
    header.storage.bits = static_cast<int>(std::max(info_.bits_per_sample, info_.alpha_bits));
    bool has_alpha = false;
    for (std::size_t index = 0; index < info_.num_extra_channels; ++index) {
      JxlExtraChannelInfo channel{};
      check(JxlDecoderGetExtraChannelInfo(reading.get(), index, &channel));
      if (channel.type == JXL_CHANNEL_BLACK) throw RunError("JPEG XL in CMYK is not supported");
      if (channel.type == JXL_CHANNEL_ALPHA && !std::exchange(has_alpha, true)) continue;
      header.losses.push_back({channel.type == JXL_CHANNEL_DEPTH ? "its depth map is left out"
                                                                 : "its further channels are left out",
                               Severity::data});
    }
  }

  void read_color(const JxlDecoder* decoder) {
    constexpr JxlColorProfileTarget kOriginal = JXL_COLOR_PROFILE_TARGET_ORIGINAL;
    JxlColorEncoding color{};
    const bool is_encoded = ask_color(JxlDecoderGetColorAsEncodedProfile, decoder, kOriginal, &color);
    // Each transfer function implies a brightness, and libjxl writes that one.
    const float usual_nits = !is_encoded                                            ? 255.0F
                             : color.transfer_function == JXL_TRANSFER_FUNCTION_PQ  ? 10000.0F
                             : color.transfer_function == JXL_TRANSFER_FUNCTION_HLG ? 1000.0F
                                                                                    : 255.0F;
    if (info_.intensity_target != usual_nits && info_.intensity_target != 255)
      header.losses.push_back({"the brightness that it was graded for (HDR) is left out"});
    const int primaries = color.color_space == JXL_COLOR_SPACE_GRAY ? 1
                          : color.primaries == JXL_PRIMARIES_P3     ? 12
                          : color.primaries == JXL_PRIMARIES_CUSTOM ? 0
                                                                    : color.primaries;
    const Cicp cicp{primaries, color.transfer_function};
    if (is_encoded && color.white_point == JXL_WHITE_POINT_D65 && jxl_can_express(cicp))
      return state_cicp(cicp, header.metadata);
    std::size_t size = 0;
    std::string& icc = header.metadata.icc;
    if (ask_color(JxlDecoderGetICCProfileSize, decoder, kOriginal, &size)) icc.resize(size);
    if (!ask_color(JxlDecoderGetColorAsICCProfile, decoder, kOriginal, unsigned_data(icc), size))
      throw_unreadable();
    // Lossy files are coded in XYB, which libjxl cannot convert to an ICC profile.
    needs_profile_ = !is_encoded && info_.uses_original_profile == 0;
  }

  void read_duration(const JxlDecoder* decoder) {
    JxlFrameHeader frame{};
    check(JxlDecoderGetFrameHeader(decoder, &frame));
    check_frame_count(durations.size() + layers_ + 1);
    // A frame that is shown for no time is a layer under the next one.
    if (frame.duration == 0 && frame.is_last == 0) {
      if (layers_++ == 0 && info_.have_animation == 0)
        header.losses.push_back({"its layers are merged into one picture", Severity::data});
      return;
    }
    durations.push_back({std::uint64_t{frame.duration} * info_.animation.tps_denominator,
                         std::max(info_.animation.tps_numerator, 1U)});
  }

  void begin_box(JxlDecoder* decoder) {
    end_box(decoder);
    std::string type(4, 0);
    check(JxlDecoderGetBoxType(decoder, type.data(), JXL_TRUE));
    if (type == "jbrd") {
      was_jpeg_ = true;  // the box only helps to restore the original JPEG, so dropping it is no loss
    } else if (type == "jhgm") {
      header.losses.push_back({"its gain map is left out", Severity::data});
    } else if (type == "jumb") {
      header.losses.push_back({"its content credentials no longer hold, and are left out"});
    } else if (type != "JXL " && type != "ftyp" && type != "free" && !type.starts_with("jxl")) {
      box_ = {type};
      grow_box(decoder);
    }
  }

  void grow_box(JxlDecoder* decoder) {
    constexpr std::size_t kMostRoom = 1 << 20;
    std::size_t used = box_.data.size() - JxlDecoderReleaseBoxBuffer(decoder);
    const std::size_t room = std::clamp<std::size_t>(used, 4096, kMostRoom);
    // If the meter refuses more memory, further bytes are only counted, and overwrite the previous ones.
    if (!host_.admit_metadata(room, used == 0 ? 1 : 0)) used -= std::min(used, room);
    box_.data.resize(used + room);
    check(JxlDecoderSetBoxBuffer(decoder, unsigned_data(box_.data) + used, room));
  }

  void end_box(JxlDecoder* decoder) {
    if (box_.type.empty()) return;
    box_.data.resize(box_.data.size() - JxlDecoderReleaseBoxBuffer(decoder));
    const Chunk box = std::exchange(box_, {});
    Metadata& metadata = header.metadata;
    if (box.type == "Exif" && metadata.exif.empty()) {
      metadata.exif = exif_after_offset(box.data);
    } else if (box.type == "xml " && metadata.xmp.empty()) {
      metadata.xmp = box.data;
    } else if (box.type == "Exif" || box.type == "xml ") {
      header.losses.push_back({"its second EXIF or XML box is left out", Severity::calibration});
    } else {
      metadata.records.push_back({Container::jxl, box.type, box.data, "further boxes"});
    }
  }

  ConstBand decode(std::size_t index) override {
    if (index == 0) reading_.emplace(host_, JXL_DEC_COLOR_ENCODING | JXL_DEC_FULL_IMAGE);
    Reading& reading = reading_.value();
    const Shape& shape = header.shape;
    const Band pixels = rows_in(pixels_, shape);
    const Band decoded =
        needs_profile_ ? rows_in(linear_, shape.with({SampleType::f32, shape.format.color})) : pixels;
    for (JxlDecoderStatus event{}; (event = reading.next_event()) != JXL_DEC_FULL_IMAGE;) {
      if (event == JXL_DEC_COLOR_ENCODING && needs_profile_) {
        JxlColorEncoding linear{};
        JxlColorEncodingSetToLinearSRGB(
            &linear, shape.format.color.model == Color::Model::gray ? JXL_TRUE : JXL_FALSE);
        check(JxlDecoderSetPreferredColorProfile(reading.get(), &linear));
      } else if (event == JXL_DEC_NEED_IMAGE_OUT_BUFFER) {
        const JxlPixelFormat layout = layout_of(decoded.shape.format);
        check(JxlDecoderSetImageOutBuffer(reading.get(), &layout, decoded.data, decoded.bytes()));
      } else if (event != JXL_DEC_COLOR_ENCODING) {
        throw_unreadable();
      }
    }
    if (index + 1 == durations.size()) {
      if (std::exchange(finds_losses_late, false) && reading.next_event() == JXL_DEC_SUCCESS)
        host_.note_trailer(reading.end(), header.losses);
      reading_.reset();
    }
    if (needs_profile_) host_.apply_profile(decoded, header.metadata.icc, pixels);
    return pixels;
  }

  JxlHost host_;
  JxlBasicInfo info_{};
  Chunk box_;  // the box that is being read
  std::size_t layers_ = 0;
  bool was_jpeg_ = false;
  bool needs_profile_ = false;
  std::optional<Reading> reading_;
  std::vector<std::byte> pixels_;
  std::vector<std::byte> linear_;
};

JxlColorEncoding color_of(const Header& header) {
  JxlColorEncoding color{};
  JxlColorEncodingSetToSRGB(&color,
                            header.shape.format.color.model == Color::Model::gray ? JXL_TRUE : JXL_FALSE);
  const Cicp cicp = cicp_in(header.metadata);
  if (cicp.is_srgb() || !jxl_can_express(cicp)) return color;
  color.primaries = cicp.primaries == 12  ? JXL_PRIMARIES_P3
                    : cicp.primaries == 9 ? JXL_PRIMARIES_2100
                                          : JXL_PRIMARIES_SRGB;
  if (cicp.transfer != 2) color.transfer_function = static_cast<JxlTransferFunction>(cicp.transfer);
  return color;
}

JxlBasicInfo info_of(const Shape& shape, bool is_lossless) {
  JxlBasicInfo info;
  JxlEncoderInitBasicInfo(&info);
  info.xsize = shape.width;
  info.ysize = shape.height;
  info.num_color_channels = shape.format.color_channels();
  info.bits_per_sample = 8 * static_cast<std::uint32_t>(size_of(shape.format.type));
  info.exponent_bits_per_sample = is_integer(shape.format.type) ? 0 : 8;
  info.uses_original_profile = is_lossless ? JXL_TRUE : JXL_FALSE;
  if (!shape.format.has_alpha()) return info;
  info.num_extra_channels = 1;
  info.alpha_bits = info.bits_per_sample;
  info.alpha_exponent_bits = info.exponent_bits_per_sample;
  return info;
}

std::size_t count_frames(const JxlHost& host) {
  Reading reading(host, JXL_DEC_BASIC_INFO | JXL_DEC_FRAME);
  std::size_t frames = 0;
  for (JxlDecoderStatus event{}; (event = reading.next_event()) != JXL_DEC_SUCCESS;) {
    if (event == JXL_DEC_FRAME) check_frame_count(++frames);
    if (Shape shape; event == JXL_DEC_BASIC_INFO && reading.admitted_info(shape).have_animation == 0)
      return 1;
  }
  return frames;
}

std::shared_ptr<Player> open_file(JxlHost host) { return std::make_shared<JxlPlayer>(std::move(host)); }

std::string encode(ConstBand image, const Header& header, const Coding& coding, const JxlHost& host) {
  const JxlEncoderPtr owner = JxlEncoderMake(nullptr);
  JxlEncoder* encoder = owner.get();
  const auto require = [](JxlEncoderStatus status, std::string_view part) {
    if (status != JXL_ENC_SUCCESS) throw RunError("libjxl cannot encode its {}; write PNG or TIFF", part);
  };
  require(JxlEncoderSetParallelRunner(encoder, run_in_parallel, const_cast<JxlHost*>(&host)), "pixels");
  const Metadata& metadata = header.metadata;
  std::vector<Chunk> boxes;
  if (!metadata.exif.empty()) boxes.push_back({"Exif", std::string(4, 0) + metadata.exif});
  if (!metadata.xmp.empty()) boxes.push_back({"xml ", metadata.xmp});
  for (const Record& record : metadata.records) {
    if (record.container == Container::jxl) boxes.push_back({record.type, record.data});
  }
  if (!boxes.empty()) require(JxlEncoderUseBoxes(encoder), "metadata");

  const JxlBasicInfo info = info_of(image.shape, !coding.quality);
  const JxlColorEncoding color = color_of(header);
  require(JxlEncoderSetBasicInfo(encoder, &info), "size and type");
  require(metadata.icc.empty()
              ? JxlEncoderSetColorEncoding(encoder, &color)
              : JxlEncoderSetICCProfile(encoder, unsigned_data(metadata.icc), metadata.icc.size()),
          "colour profile");
  for (const Chunk& box : boxes)
    require(JxlEncoderAddBox(encoder, box.type.c_str(), unsigned_data(box.data), box.data.size(), JXL_FALSE),
            "metadata");
  JxlEncoderFrameSettings* settings = JxlEncoderFrameSettingsCreate(encoder, nullptr);
  require(JxlEncoderFrameSettingsSetOption(settings, JXL_ENC_FRAME_SETTING_EFFORT,
                                           std::array{1, 3, 7}.at(coding.effort)),
          "pixels");
  // cjxl uses this formula to turn a JPEG-like quality into a distance.
  require(coding.quality
              ? JxlEncoderSetFrameDistance(settings, 0.1F + 0.09F * static_cast<float>(100 - *coding.quality))
              : JxlEncoderSetFrameLossless(settings, JXL_TRUE),
          "pixels");
  if (!coding.quality)
    require(JxlEncoderFrameSettingsSetOption(settings, JXL_ENC_FRAME_SETTING_KEEP_INVISIBLE, 1), "pixels");
  const JxlPixelFormat layout = layout_of(image.shape.format, kRowAlignment);
  require(JxlEncoderAddImageFrame(settings, &layout, image.data, image.stride * image.shape.height),
          "pixels");
  JxlEncoderCloseInput(encoder);

  std::string bytes;
  JxlEncoderStatus status = JXL_ENC_NEED_MORE_OUTPUT;
  while (status == JXL_ENC_NEED_MORE_OUTPUT) {
    std::size_t room = 1 << 20;
    bytes.resize(bytes.size() + room);
    std::uint8_t* next = unsigned_data(bytes) + bytes.size() - room;
    status = JxlEncoderProcessOutput(encoder, &next, &room);
    bytes.resize(bytes.size() - room);
  }
  require(status, "pixels");
  return bytes;
}

const JxlLibrary library{count_frames, open_file, encode};

}  // namespace

extern "C" const JxlLibrary* const imgfilt_jxl_library = &library;

}  // namespace imgfilt
