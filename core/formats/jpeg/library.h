#pragma once

#include <cstdio>  // before jpeglib.h, which needs it
#include <span>
#include <string>

#include <jpeglib.h>

#include "core/base/error.h"
#include "core/base/image.h"
#include "core/formats/bytes.h"

namespace imgfilt {

// The second bytes of the markers that libjpeg does not name.
inline constexpr int kStartOfFrame = 0xc0;
inline constexpr int kStartOfImage = 0xd8;
inline constexpr int kStartOfScan = 0xda;

/// Cameras leave up to this many bytes between a scan and the next marker. They are not damage.
inline constexpr int kStrayBytes = 8;

inline std::string marker_bytes(int marker) { return big_bytes(0xff00 + marker, 2); }
inline std::string segment_bytes(int marker, const std::string& data) {
  return marker_bytes(marker) + big_bytes(data.size() + 2, 2) + data;
}

inline std::string jpeg_message(j_common_ptr info) {
  char text[JMSG_LENGTH_MAX];
  info->err->format_message(info, text);
  return text;
}

/// Owns libjpeg's state. Errors are thrown through libjpeg's C frames, which is safe because destroying the
/// state frees everything that those frames hold.
template <class Info>
struct JpegState : Info {
  jpeg_error_mgr errors{};

  JpegState() : Info{} {
    this->err = jpeg_std_error(&errors);
    errors.error_exit = [](j_common_ptr info) { throw RunError("JPEG: " + jpeg_message(info)); };
    if constexpr (std::is_same_v<Info, jpeg_compress_struct>) {
      jpeg_create_compress(this);
    } else {
      jpeg_create_decompress(this);
    }
  }
  JpegState(const JpegState&) = delete;
  JpegState& operator=(const JpegState&) = delete;
  ~JpegState() { jpeg_destroy(reinterpret_cast<j_common_ptr>(static_cast<Info*>(this))); }
};

struct StringDestination : jpeg_destination_mgr {
  std::string bytes;

  explicit StringDestination(std::size_t expected) : jpeg_destination_mgr{}, bytes(expected, 0) {
    next_output_byte = unsigned_data(bytes);
    free_in_buffer = bytes.size();
    init_destination = [](j_compress_ptr) {};
    empty_output_buffer = [](j_compress_ptr info) -> boolean {
      auto& self = *static_cast<StringDestination*>(info->dest);
      self.free_in_buffer = self.bytes.size();
      self.bytes.resize(2 * self.free_in_buffer);
      self.next_output_byte = unsigned_data(self.bytes) + self.free_in_buffer;
      return TRUE;
    };
    term_destination = [](j_compress_ptr info) {
      auto& self = *static_cast<StringDestination*>(info->dest);
      self.bytes.resize(self.bytes.size() - self.free_in_buffer);
    };
  }
};

/// Whether the chroma subsampling is 4:4:4, 4:2:2 or 4:2:0.
inline bool has_usual_sampling(std::span<const jpeg_component_info> parts) {
  const auto is_single = [](const jpeg_component_info& part) {
    return part.h_samp_factor * part.v_samp_factor == 1;
  };
  return parts.size() == 3 && is_single(parts[1]) && is_single(parts[2]) && parts[0].h_samp_factor <= 2 &&
         parts[0].v_samp_factor <= parts[0].h_samp_factor;
}

/// The samples along each side of a decoded block, which are fewer than 8 if the decoder shrinks the image.
inline int block_side(const jpeg_component_info& part) {
#if JPEG_LIB_VERSION >= 70
  return part.DCT_h_scaled_size;
#else
  return part.DCT_scaled_size;
#endif
}

}  // namespace imgfilt
