#include "core/formats/jpeg/scan_decoder.h"

#include "core/base/thread_pool.h"

namespace imgfilt {

std::optional<ScanDecoder::Plan> ScanDecoder::plan(const InputFile& file, const jpeg_decompress_struct& state,
                                                   MemoryLease& memory) {
  if (state.progressive_mode != 0 || state.arith_code != 0) return std::nullopt;
  for (int index = 0; index < state.num_components; ++index) {
    if (index >= state.comps_in_scan || state.cur_comp_info[index] != &state.comp_info[index])
      return std::nullopt;
  }
  // Each thread gets several tasks at a time, so that little time is lost waiting for the last.
  constexpr std::uint64_t kChunksPerThread = 2;
  constexpr std::uint64_t kMostChunks = 512;  // so that an int can count the bits of a batch
  constexpr std::uint64_t kPlaneBytesPerThread = 128 << 10;
  const std::uint64_t threads = available_threads();
  const std::uint64_t share = memory.spare() / 8;
  const std::uint64_t rows = state.total_iMCU_rows;
  const std::uint64_t mcus =
      rows * divide_up<std::uint64_t>(state.image_width, state.max_h_samp_factor * DCTSIZE);
  const std::uint64_t chunks =
      std::min({threads == 1 ? 1 : threads * kChunksPerThread, kMostChunks,
                ScanParser::chunks_for(file.size(), mcus), share / ScanParser::bytes_per_chunk()});
  const std::uint64_t row_bytes = JpegPlanes::bytes_per_mcu_row(state);
  const std::uint64_t group_rows =
      std::min({divide_up(threads * kPlaneBytesPerThread, row_bytes), rows, share / row_bytes});
  if (chunks == 0 || group_rows == 0) return std::nullopt;
  memory.take(chunks * ScanParser::bytes_per_chunk() + group_rows * row_bytes, "decoding on several threads");
  return Plan{static_cast<int>(chunks), static_cast<int>(group_rows)};
}

ScanDecoder::ScanDecoder(const InputFile& file, std::uint64_t offset, const jpeg_decompress_struct& state,
                         Plan plan)
    : state_(state), group_rows_(plan.group_rows), parser_(file, offset, state, plan.chunks) {
  for (const jpeg_component_info& part : std::span(state.comp_info, state.num_components))
    tables_.emplace_back(part.quant_table->quantval);
}

std::optional<int> ScanDecoder::read_group(JpegPlanes& planes) try {
  // `transform` writes whole vectors, so only a multiple of a stripe's blocks keeps out of the next task's.
  constexpr int kTaskMcus = 16 * Stripe::kBlocks;
  struct Task {
    Mcus mcus;
    int first;
  };
  const auto across = static_cast<int>(state_.MCUs_per_row);
  const int end_row = std::min(mcus_read_ / across + group_rows_, static_cast<int>(state_.MCU_rows_in_scan));
  while (mcus_read_ < end_row * across) {
    if (parsed_.empty()) parsed_ = parser_.next_batch();
    std::vector<Task> tasks;
    while (!parsed_.empty() && mcus_read_ < end_row * across) {
      const int count = std::min({kTaskMcus, across - mcus_read_ % across, static_cast<int>(parsed_.size())});
      tasks.push_back({parsed_.first(count), mcus_read_});
      parsed_ = parsed_.subspan(count);
      mcus_read_ += count;
    }
    for_each_in_parallel(static_cast<int>(tasks.size()), [&](int index) {
      const auto [mcus, first] = tasks[index];
      transform(mcus, first / across, first % across, planes);
      if ((first + std::ssize(mcus)) % across == 0) planes.repeat_right_edge(first / across);
      if (first % across == 0) planes.repeat_left_edge(first / across);
    });
  }
  return end_row;
} catch (const UnusualScan&) {
  return std::nullopt;
}

/// Makes the samples of MCUs that follow one another in a row.
void ScanDecoder::transform(Mcus mcus, int row, int column, JpegPlanes& planes) const {
  Stripe stripes[kMostMcuBlocks] = {};
  for (int count = 0; !mcus.empty(); mcus = mcus.subspan(count), column += count) {
    count = std::min(Stripe::kBlocks, static_cast<int>(mcus.size()));
    for (int index = 0; index < count; ++index) {
      const ScanParser::Mcu mcu = mcus[index];
      std::int16_t* const values = reinterpret_cast<std::int16_t*>(stripes) + index * kBlockSide;
      for (const Coefficient coefficient : std::span(mcu.coefficients, mcu.count))
        values[coefficient.place] = coefficient.value;
      for (int block = 0; block < state_.blocks_in_MCU; ++block) {
        std::int16_t& dc = values[block * Stripe::kSize];
        dc = static_cast<std::int16_t>(dc + mcu.dc[state_.MCU_membership[block]]);
      }
    }
    Stripe* next = stripes;
    for (int plane = 0; plane < state_.num_components; ++plane) {
      const jpeg_component_info& part = state_.comp_info[plane];
      const int side = block_side(part);
      for (int y = 0; y < part.v_samp_factor; ++y, next += part.h_samp_factor) {
        JSAMPLE* const start = planes.row(plane, (row * part.v_samp_factor + y) * side);
        if (!inverse_dct(std::span(next, part.h_samp_factor), count, tables_[plane],
                         {start + column * part.h_samp_factor * side, planes.pitch(plane), side}))
          throw UnusualScan();
      }
    }
  }
}

}  // namespace imgfilt
