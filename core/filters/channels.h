#pragma once

#include "core/filters/expression/assembler.h"

// Taking the channels of an image apart, and putting them together.
namespace imgfilt {

/// One channel of an image.
struct Channel {
  Value image;
  int index = 0;
};

/// An image of these channels, in the type of the first.
Value add_channels(GraphBuilder& builder, const std::vector<Channel>& channels, Color color);

/// Runs `lower` on the result's own grey or colour channels, and on each further band as a grey image. It
/// may make grey of colour. Alpha passes through.
void for_model_and_each_band(GraphBuilder& builder, const std::function<void()>& lower);

/// Adds an Expression with a step for each channel, which is given the channel and its statistic of
/// `measured`.
void add_by_channel(GraphBuilder& builder, PendingStatistic::Kind kind, Value measured, SampleType output,
                    const std::function<int(Assembler&, int channel, int statistic)>& step);

}  // namespace imgfilt
