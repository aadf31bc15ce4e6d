#pragma once

#include <cstdio>  // before jpeglib.h, which needs it
#include <string>

#include <jpeglib.h>

#include "core/error.h"
#include "core/image/image.h"

namespace imgfilt {

inline std::string jpeg_message(j_common_ptr info) {
  char text[JMSG_LENGTH_MAX];
  info->err->format_message(info, text);
  return text;
}

/// Owns libjpeg's state. Its errors are thrown through its C frames, which hold nothing that destroying the
/// state does not free.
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

/// Compresses the rows as a whole JPEG, with a state that is set up for them.
void compress_rows(jpeg_compress_struct& state, ConstBand rows);

}  // namespace imgfilt
