#include <openjpeg.h>

#include <algorithm>
#include <bit>
#include <span>

#include "core/base/error.h"
#include "core/formats/jpeg2000/library.h"

namespace imgfilt {
namespace {

/// An OpenJPEG codec, with its stream and its first error message.
struct Codec {
  Codec(opj_codec_t* made, bool reads)
      : codec(made, opj_destroy_codec), stream(opj_stream_default_create(reads ? 1 : 0), opj_stream_destroy) {
    opj_stream_set_user_data(stream.get(), this, nullptr);
    opj_set_error_handler(
        codec.get(),
        [](const char* text, void* self) {
          std::string& first = static_cast<Codec*>(self)->first_error;
          if (first.empty()) first.assign(text, std::string_view(text).find_last_not_of('\n') + 1);
        },
        this);
  }

  std::unique_ptr<opj_codec_t, void (*)(opj_codec_t*)> codec;
  std::unique_ptr<opj_stream_t, void (*)(opj_stream_t*)> stream;
  std::string first_error;
  std::string_view input;
  std::size_t position = 0;
  std::string output;
};

void connect_input(Codec& state) {
  opj_stream_t* const stream = state.stream.get();
  opj_stream_set_user_data_length(stream, state.input.size());
  opj_stream_set_read_function(stream, [](void* target, OPJ_SIZE_T count, void* data) -> OPJ_SIZE_T {
    Codec& self = *static_cast<Codec*>(data);
    if (self.position >= self.input.size()) return static_cast<OPJ_SIZE_T>(-1);
    count = self.input.copy(static_cast<char*>(target), count, self.position);
    self.position += count;
    return count;
  });
  opj_stream_set_skip_function(stream, [](OPJ_OFF_T count, void* data) {
    static_cast<Codec*>(data)->position += count;
    return count;
  });
  opj_stream_set_seek_function(stream, [](OPJ_OFF_T position, void* data) -> OPJ_BOOL {
    static_cast<Codec*>(data)->position = position;
    return OPJ_TRUE;
  });
}

std::shared_ptr<opj_image_t> planes_of(ConstBand image, Jpeg2000Depth depth) {
  const int channels = image.shape.format.channels();
  opj_image_cmptparm_t component{.dx = 1,
                                 .dy = 1,
                                 .w = static_cast<OPJ_UINT32>(image.shape.width),
                                 .h = static_cast<OPJ_UINT32>(image.shape.height),
                                 .prec = static_cast<OPJ_UINT32>(depth.bits),
                                 .sgnd = depth.is_signed ? 1U : 0U};
  const OPJ_INT32 sign = depth.is_signed ? 1 << (depth.bits - 1) : 0;
  std::vector components(channels, component);
  std::shared_ptr<opj_image_t> planes(opj_image_create(channels, components.data(), OPJ_CLRSPC_UNSPECIFIED),
                                      opj_image_destroy);
  if (!planes) throw std::bad_alloc();
  planes->x1 = component.w;
  planes->y1 = component.h;
  with_file_sample_type(image.shape.format.type, [&]<class Sample>(Sample) {
    for (int channel = 0; channel < channels; ++channel) {
      OPJ_INT32* out = planes->comps[channel].data;
      for (int y = 0; y < image.shape.height; ++y) {
        for (int x = 0; x < image.shape.width; ++x)
          *out++ = (static_cast<OPJ_INT32>(image.row<Sample>(y)[x * channels + channel]) ^ sign) - sign;
      }
    }
  });
  return planes;
}

Jpeg2000Image decode(std::string_view bytes, bool is_boxed) {
  Codec state(opj_create_decompress(is_boxed ? OPJ_CODEC_JP2 : OPJ_CODEC_J2K), true);
  state.input = bytes;
  connect_input(state);
  opj_dparameters_t settings;
  opj_set_default_decoder_parameters(&settings);
  opj_image_t* image = nullptr;
  const bool is_read = opj_setup_decoder(state.codec.get(), &settings) != 0 &&
                       opj_read_header(state.stream.get(), state.codec.get(), &image) != 0 &&
                       opj_decode(state.codec.get(), state.stream.get(), image) != 0;
  const std::shared_ptr<opj_image_t> owner(image, opj_image_destroy);
  if (!is_read) throw RunError("the file is damaged, truncated or of a rare kind: " + state.first_error);
  Jpeg2000Image result{image->x0, image->y0, {}, owner};
  for (const opj_image_comp_t& part : std::span(image->comps, image->numcomps)) {
    if (part.data == nullptr || part.w == 0 || part.h == 0)
      throw RunError("the file is damaged: a component has no samples");
    const auto alpha = static_cast<Jpeg2000Component::Alpha>(part.alpha <= 2 ? part.alpha : 0);
    result.components.push_back({part.data, part.x0, part.y0, part.w, part.h, part.dx, part.dy,
                                 static_cast<int>(part.prec), part.sgnd != 0, alpha});
  }
  return result;
}

std::string encode(ConstBand image, Jpeg2000Depth depth) {
  constexpr int kUsualResolutions = 6;
  const std::shared_ptr<opj_image_t> planes = planes_of(image, depth);
  opj_cparameters_t settings;
  opj_set_default_encoder_parameters(&settings);
  settings.tcp_numlayers = 1;  // the layer's default rate of 0 means lossless
  settings.cp_disto_alloc = 1;
  settings.tcp_mct = image.shape.format.channels() >= 3 ? 1 : 0;
  const auto side = static_cast<unsigned>(std::min(image.shape.width, image.shape.height));
  settings.numresolution = std::min(kUsualResolutions, static_cast<int>(std::bit_width(side)));
  Codec state(opj_create_compress(OPJ_CODEC_J2K), false);
  opj_stream_set_write_function(state.stream.get(), [](void* source, OPJ_SIZE_T count, void* self) {
    static_cast<Codec*>(self)->output.append(static_cast<const char*>(source), count);
    return count;
  });
  opj_codec_t* const codec = state.codec.get();
  opj_stream_t* const stream = state.stream.get();
  if (opj_setup_encoder(codec, &settings, planes.get()) == 0 ||
      opj_start_compress(codec, planes.get(), stream) == 0 || opj_encode(codec, stream) == 0 ||
      opj_end_compress(codec, stream) == 0) {
    throw RunError("OpenJPEG cannot encode it: " + state.first_error);
  }
  return std::move(state.output);
}

const Jpeg2000Library library{decode, encode};

}  // namespace

extern "C" const Jpeg2000Library* const imgfilt_jpeg2000_library = &library;

}  // namespace imgfilt
