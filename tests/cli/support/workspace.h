#pragma once

#include <sys/resource.h>
#include <sys/types.h>

#include <functional>
#include <optional>
#include <ostream>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/image.h"
#include "core/formats/header.h"
#include "core/io/descriptor.h"

namespace imgfilt::test {

using Words = std::vector<std::string>;

/// The built tool.
std::string program_path();

/// How a process ended.
struct Result {
  int code = -1;  // -1 if a signal ended it
  int signal = 0;
  std::string out;
  std::string err;
  long peak_kibibytes = 0;  // resident
};

std::ostream& operator<<(std::ostream& stream, const Result& result);

struct Launch {
  std::string input;  // its standard input
  Words environment;  // each NAME=VALUE, on top of this process's
  std::optional<rlim_t> file_size_limit;
  int out = -1;  // a descriptor to take the place of the captured standard output
  int err = -1;
};

/// A running program, which is killed with this unless it was waited for.
class Process {
 public:
  /// `command` starts with the program, which is sought on the PATH.
  Process(const std::string& folder, Words command, Launch launch);
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;
  ~Process();

  pid_t id() const { return id_; }
  void send(int signal) const;
  Result wait();

 private:
  Descriptor out_;
  Descriptor err_;
  pid_t id_ = 0;
};

/// Whether it has a file open whose path starts so.
bool has_open(const Process& process, const std::string& path_start);

/// False if `condition` stayed false for many seconds.
bool eventually(const std::function<bool()>& condition);

/// One page of an image file, upright.
struct Loaded {
  Header header;
  Image image;
};

/// An empty folder that lasts as long as this does. Names are relative to it, and programs start in it.
class Workspace {
 public:
  Workspace();
  Workspace(const Workspace&) = delete;
  Workspace& operator=(const Workspace&) = delete;
  ~Workspace();

  std::string path(const std::string& name = "") const;
  /// Makes missing folders, as `save` does.
  void write(const std::string& name, std::string_view bytes) const;
  std::string read(const std::string& name) const;
  bool exists(const std::string& name) const;
  /// All but the folders below `folder`, relative to it and sorted. Hidden files count.
  Words files(const std::string& folder = "") const;

  /// In the format of its extension, which must be able to hold it.
  void save(const std::string& name, const Image& image, const Metadata& metadata = {}) const;
  Loaded load(const std::string& name, std::optional<int> page = {}) const;

  /// Runs imgfilt to its end.
  Result run(Words arguments, Launch launch = {}) const;
  Process start(Words arguments, Launch launch = {}) const;
  /// Runs a line of bash, in which "$IMGFILT" is the tool. A pipeline fails if any part does.
  Result shell(const std::string& line, Launch launch = {}) const;

 private:
  std::string root_;
};

}  // namespace imgfilt::test
