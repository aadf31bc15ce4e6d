#include "core/filters/channels.h"

namespace imgfilt {

Value add_channels(GraphBuilder& builder, const std::vector<Channel>& channels, Color color) {
  Assembler code(builder);
  std::vector<int> results;
  results.reserve(channels.size());
  for (const auto [image, index] : channels) results.push_back(code.load(image, index));
  return code.finish(results, {builder.format_of(channels[0].image).type, color}, channels[0].image, false);
}

Filter taking_channel(int channel) {
  const auto lower = [channel](GraphBuilder& builder) {
    if (builder.format().channels() == 1) return;
    add_channels(builder, {{builder.result(), channel}}, Color::gray);
    builder.meaning().calibrations = std::vector{builder.input_meaning().calibrations[channel]};
  };
  return {"one channel", lower, {Fidelity::identical, kLevel}};
}

void for_model_and_each_band(GraphBuilder& builder, const std::function<void()>& lower) {
  const PixelFormat format = builder.format();
  if (!format.has_extra_band()) return lower();
  const Value source = builder.result();
  std::vector<Channel> made;
  Color::Model model = format.color.model;
  for (int next = 0; next < format.color_channels();) {
    const Color color = next == 0 ? Color{format.color.model_channels(), model} : Color::gray;
    std::vector<Channel> part;
    while (std::ssize(part) < color.channels) part.push_back({source, next++});
    add_channels(builder, part, color);
    lower();
    if (made.empty()) model = builder.format().color.model;
    for (int c = 0; c < builder.format().channels(); ++c) made.push_back({builder.result(), c});
  }
  if (format.has_alpha()) made.push_back({source, format.channels() - 1});
  add_channels(builder, made, {static_cast<int>(made.size()), model, format.has_alpha()});
}

void add_by_channel(GraphBuilder& builder, const PendingStatistic& statistic, Value measured,
                    SampleType output,
                    const std::function<int(Assembler&, int channel, int statistic)>& step) {
  const Color color = builder.format_of(measured).color;
  Assembler code(builder, statistic.scope);
  const int first = code.channel_statistics(statistic.kind, measured);
  std::vector<int> results;
  results.reserve(static_cast<std::size_t>(color.channels));
  for (int c = 0; c < color.channels; ++c) results.push_back(step(code, c, first + c));
  code.finish(results, {output, color}, measured, false);
}

}  // namespace imgfilt
