#include "backends/cuda/stream_context.h"

#include <algorithm>

namespace imgfilt::cuda {

void StreamContext::upload(ConstBand source, const DeviceGraph::Rows& rows) {
  for (int done = 0; done < rows.span.size();) {
    const int first = map_border(Border::wrap, rows.span.begin + done, source.shape.height);
    const int count = std::min(rows.span.size() - done, source.shape.height - first);
    check(cudaMemcpy2DAsync(rows.plane.row(done), static_cast<std::size_t>(rows.plane.pitch),
                            source.row(first), source.stride, source.shape.row_bytes(),
                            static_cast<std::size_t>(count), cudaMemcpyHostToDevice, stream()),
          "upload rows");
    done += count;
  }
}

void StreamContext::download(Plane plane, Band target) {
  check(cudaMemcpy2DAsync(target.data, target.stride, plane.origin, static_cast<std::size_t>(plane.pitch),
                          target.shape.row_bytes(), static_cast<std::size_t>(target.rows.size()),
                          cudaMemcpyDeviceToHost, stream()),
        "download rows");
}

void StreamContext::finish() { check(cudaStreamSynchronize(stream()), "run its kernels"); }

void StreamContext::abandon() noexcept {
  // If this fails too, the context is lost and nothing is running.
  static_cast<void>(cudaStreamSynchronize(stream()));
  workspace_.uploaded_tables.clear();
}

}  // namespace imgfilt::cuda
