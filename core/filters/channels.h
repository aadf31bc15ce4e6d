#pragma once

#include "core/filters/expression/assembler.h"

// Taking the channels of an image apart, and putting them together.
namespace imgfilt {

/// One channel of an image.
struct Channel {
  Value image;
  int index = 0;
};

/// Adds an image made of these channels, in the sample type of the first channel.
Value add_channels(GraphBuilder& builder, const std::vector<Channel>& channels, Color color);

/// A filter that gives one channel as a grey image.
Filter taking_channel(int channel);

/// Runs `lower` on the grey or colour channels of the builder's result, and then on each further band as a
/// grey image. `lower` may turn colour into grey. Alpha passes through.
void for_model_and_each_band(GraphBuilder& builder, const std::function<void()>& lower);

/// Adds an Expression in which `step` builds each channel's result. `step` is given the channel, and the
/// instruction that holds that channel's statistic of `measured`.
void add_by_channel(GraphBuilder& builder, const PendingStatistic& statistic, Value measured,
                    SampleType output,
                    const std::function<int(Assembler&, int channel, int statistic)>& step);

}  // namespace imgfilt
