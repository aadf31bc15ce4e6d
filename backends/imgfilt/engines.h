#pragma once

#include <list>

#include "backends/engine.h"
#include "backends/imgfilt/imgfilt.hpp"
#include "core/formats/npy/description.h"

namespace imgfilt::v1 {

/// The options that an engine is made for. Empty or 0 is the default.
struct EngineChoice {
  bool operator==(const EngineChoice&) const = default;

  std::string backend;
  int threads = 0;
  std::uint64_t memory = 0;
};

/// What a recipe comes to for one kind of array. Working that out takes longer than filtering a small image.
struct Preparation {
  struct Key {
    std::uint64_t recipe;
    StoredType type;
    std::vector<std::uint64_t> shape;
  };

  Key key;
  bool lists_channels = false;  // of the input
  NpyDescription result;
  PixelFormat result_format;
  std::unique_ptr<PreparedGraph> graph;  // null unless the outline has a direct result
};

/// An engine, with what it keeps from one call to the next.
struct KeptEngine {
  KeptEngine(EngineChoice choice, EngineSettings settings);

  EngineChoice choice;
  Warnings warnings;  // of the current call
  Engine engine;
  std::list<Preparation> preparations;  // the one that was used last comes first
};

/// Gives one call an engine to itself, so that calls on several threads never wait for each other.
class EngineLease {
 public:
  explicit EngineLease(const EngineChoice& choice);
  EngineLease(const EngineLease&) = delete;
  EngineLease& operator=(const EngineLease&) = delete;
  ~EngineLease();

  KeptEngine& operator*() { return own_.front(); }

 private:
  std::list<KeptEngine> own_;  // a list, so that it moves to and from the idle ones without an allocation
};

}  // namespace imgfilt::v1
