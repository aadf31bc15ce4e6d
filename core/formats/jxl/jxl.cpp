#include "core/base/thread_pool.h"
#include "core/formats/codecs.h"
#include "core/formats/color/color_space.h"
#include "core/formats/conversion.h"
#include "core/formats/jxl/library.h"
#include "core/formats/metadata/exif.h"
#include "core/formats/whole_image.h"
#include "core/io/module.h"

namespace imgfilt {
namespace {

const JxlLibrary& jxl_library() { return module_library<JxlLibrary>("jxl"); }

void apply_profile(ConstBand linear, std::string_view profile, Band target) {
  const PixelFormat format = linear.shape.format;
  const std::string source =
      color_library().make_profile(kSrgbColors, kLinearCurve, format.color.model == Color::Model::gray);
  // Little CMS clips the input to 0..1 unless the output is in floats too.
  const Recoloring recolor = color_library().transform(source, format, profile, format);
  for_each_in_parallel(target.shape.height, [&](int y) {
    Image row(linear.shape, 1);
    recolor(linear, row.as_rows({y, y + 1}));
    convert_rows(row.as_rows({y, y + 1}), target.part({y, y + 1}));
  });
}

JxlHost host_for(const InputFile* file) {
  return {
      .read = [file](std::uint64_t offset, std::uint64_t count) { return file->read_up_to(offset, count); },
      .note_trailer = [file](std::uint64_t end, Losses& losses) { note_trailer(*file, end, losses); },
      .for_each_in_parallel = for_each_in_parallel,
      .threads = available_threads(),
      .apply_profile = apply_profile};
}

std::string make_jxl(const EncodeRequest& request, Header& header, Band image) {
  state_resolution_in_exif(header.metadata, request.losses);
  return jxl_library().encode(image, header, coding_for(request, header), host_for(nullptr));
}

}  // namespace

PageList list_jxl_frames(const InputFile& file, Losses& /*losses*/) {
  JxlHost host = host_for(&file);
  // libjxl allocates a frame even to count frames, and the job's own limits are not known here.
  host.admit = [](const Shape& shape, bool is_animation) {
    constexpr std::int64_t kMostPixels = 1 << 26;
    if (is_animation && shape.pixels() > kMostPixels)
      throw RunError("its frames are {}x{}; the limit is {} pixels", shape.width, shape.height, kMostPixels);
  };
  return number_frames(jxl_library().count_frames(host));
}

std::unique_ptr<Decoder> decode_jxl(const DecodeRequest& request) {
  return decode_frame(request, request.page, [&] {
    JxlHost host = host_for(&request.file);
    host.admit = [&](const Shape& shape, bool /*is_animation*/) {
      request.memory.admit(shape.width, shape.height);
      MemoryLease(&request.memory).take(jxl_working_bytes(shape), kHeldWhole);
    };
    host.admit_metadata = std::bind_front(&MetadataMeter::admit, &request.metadata);
    std::shared_ptr<Player> player = jxl_library().open(std::move(host));
    adopt_repeated_exif(*player);
    return player;
  });
}

std::unique_ptr<Encoder> encode_jxl(const EncodeRequest& request) {
  return std::make_unique<WholeImageEncoder>(
      request, make_jxl,
      WorkingMemory{32 << 20, request.settings.compression == Compression::small ? 300U : 120U});
}

}  // namespace imgfilt
