#include "backends/cuda/lane.h"

#include <algorithm>

#include "core/image/image.h"

namespace imgfilt::cuda {

void Lane::upload(ConstBand source, const DeviceChain::Rows& rows) {
  const std::size_t stride = Image::stride_for(source.shape);
  const bool is_direct = pinned_.holds(source.data);
  std::byte* stage =
      is_direct ? nullptr : upload_stage_.reserve(stride * static_cast<std::size_t>(rows.span.size()));
  for (int done = 0; done < rows.span.size();) {
    const int first = map_border(Border::wrap, rows.span.begin + done, source.shape.height);
    ConstBand run = source.part({first, std::min(first + rows.span.size() - done, source.shape.height)});
    if (!is_direct) {
      const Band staged{run.shape, run.rows, stage + stride * static_cast<std::size_t>(done), stride};
      copy_rows(run, staged);
      run = staged;
    }
    check(cudaMemcpy2DAsync(rows.plane.row(done), static_cast<std::size_t>(rows.plane.pitch), run.data,
                            run.stride, run.shape.row_bytes(), static_cast<std::size_t>(run.rows.size()),
                            cudaMemcpyHostToDevice, stream()),
          "upload rows");
    done += run.rows.size();
  }
}

void Lane::download(Plane plane, Band target) {
  const auto height = static_cast<std::size_t>(target.rows.size());
  Band landing = target;
  if (!pinned_.holds(target.data)) {
    landing.stride = Image::stride_for(target.shape);
    landing.data = download_stage_.reserve(landing.stride * height);
    staged_download_ = {landing, target};
  }
  check(cudaMemcpy2DAsync(landing.data, landing.stride, plane.origin, static_cast<std::size_t>(plane.pitch),
                          target.shape.row_bytes(), height, cudaMemcpyDeviceToHost, stream()),
        "download rows");
}

void Lane::finish() {
  check(cudaStreamSynchronize(stream()), "run its kernels");
  if (const auto staged = std::exchange(staged_download_, std::nullopt))
    copy_rows(staged->first, staged->second);
}

void Lane::abandon() noexcept {
  // If this fails too, the context is lost and nothing is running.
  static_cast<void>(cudaStreamSynchronize(stream()));
  staged_download_.reset();
  workspace_.scratch_is_zero = false;
}

}  // namespace imgfilt::cuda
