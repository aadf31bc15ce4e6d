#include "tests/cli/support/workspace.h"

#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <csignal>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <limits>
#include <thread>

#include "core/base/spelling.h"
#include "core/formats/document.h"

namespace imgfilt::test {
namespace {

namespace fs = std::filesystem;

constexpr std::uint64_t kAmpleMemory = std::uint64_t{1} << 30;

std::string contents_of(Descriptor file) {
  const InputFile input(std::move(file));
  return input.read(0, input.size());
}

/// Ends with a null, and points into `words`.
std::vector<char*> pointers_to(Words& words) {
  std::vector<char*> pointers;
  pointers.reserve(words.size() + 1);
  for (std::string& word : words) pointers.push_back(word.data());
  pointers.push_back(nullptr);
  return pointers;
}

Words environment_with(Words changes) {
  const Words given = changes;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view text = *entry;
    const auto has_its_name = [&](const std::string& change) {
      return change.starts_with(text.substr(0, text.find('=') + 1));
    };
    if (std::ranges::none_of(given, has_its_name)) changes.emplace_back(text);
  }
  return changes;
}

}  // namespace

std::string program_path() { return IMGFILT_PROGRAM; }

std::ostream& operator<<(std::ostream& stream, const Result& result) {
  return stream << "exit code " << result.code << ", signal " << result.signal << ": " << result.err;
}

Process::Process(const std::string& folder, Words command, Launch launch)
    : out_(open_scratch_file()), err_(open_scratch_file()) {
  const Descriptor input = open_scratch_file();
  if (!write_fully(input.get(), launch.input)) throw_system_error("cannot prepare standard input");
  lseek(input.get(), 0, SEEK_SET);
  Words environment = environment_with(std::move(launch.environment));
  const std::vector<char*> arguments = pointers_to(command);
  const std::vector<char*> variables = pointers_to(environment);

  id_ = fork();
  if (id_ < 0) throw_system_error("cannot fork");
  if (id_ > 0) return;
  dup2(input.get(), STDIN_FILENO);
  dup2(launch.out >= 0 ? launch.out : out_.get(), STDOUT_FILENO);
  dup2(launch.err >= 0 ? launch.err : err_.get(), STDERR_FILENO);
  // Whatever runs the tests may ignore these, and a child would inherit that.
  for (const int signal : {SIGINT, SIGTERM, SIGHUP, SIGPIPE, SIGXFSZ}) std::signal(signal, SIG_DFL);
  if (launch.file_size_limit) {
    const rlimit limit{*launch.file_size_limit, *launch.file_size_limit};
    setrlimit(RLIMIT_FSIZE, &limit);
  }
  if (chdir(folder.c_str()) == 0) execvpe(arguments[0], arguments.data(), variables.data());
  _exit(127);
}

Process::~Process() {
  if (id_ == 0) return;
  send(SIGKILL);
  waitpid(id_, nullptr, 0);
}

void Process::send(int signal) const {
  if (id_ > 0) kill(id_, signal);
}

Result Process::wait() {
  int status = 0;
  rusage usage{};
  if (id_ == 0 || wait4(std::exchange(id_, 0), &status, 0, &usage) < 0) throw_system_error("cannot wait");
  return {WIFEXITED(status) ? WEXITSTATUS(status) : -1, WIFSIGNALED(status) ? WTERMSIG(status) : 0,
          contents_of(std::move(out_)), contents_of(std::move(err_)), usage.ru_maxrss};
}

bool has_open(const Process& process, const std::string& path_start) {
  std::error_code gone;
  for (std::filesystem::directory_iterator entry("/proc/" + std::to_string(process.id()) + "/fd", gone), end;
       entry != end; entry.increment(gone)) {
    if (std::filesystem::read_symlink(*entry, gone)
            .string()
            .starts_with(std::filesystem::weakly_canonical(path_start).string()))
      return true;
  }
  return false;
}

bool eventually(const std::function<bool()>& condition) {
  using namespace std::chrono;
  for (const auto deadline = steady_clock::now() + 60s; !condition(); std::this_thread::sleep_for(1ms)) {
    if (steady_clock::now() > deadline) return false;
  }
  return true;
}

Workspace::Workspace() : root_(fs::temp_directory_path() / "imgfilt-test-XXXXXX") {
  if (mkdtemp(root_.data()) == nullptr) throw_system_error("cannot make " + root_);
}

Workspace::~Workspace() {
  std::error_code ignored;
  fs::remove_all(root_, ignored);
}

std::string Workspace::path(const std::string& name) const { return fs::path(root_) / name; }

void Workspace::write(const std::string& name, std::string_view bytes) const {
  fs::create_directories(fs::path(path(name)).parent_path());
  if (!(std::ofstream(path(name), std::ios::binary) << bytes << std::flush)) throw_system_error(name);
}

std::string Workspace::read(const std::string& name) const {
  return read_text(path(name), std::numeric_limits<std::size_t>::max());
}

bool Workspace::exists(const std::string& name) const { return fs::exists(fs::symlink_status(path(name))); }

Words Workspace::files(const std::string& folder) const {
  Words names;
  for (const auto& entry : fs::recursive_directory_iterator(path(folder))) {
    if (fs::is_directory(entry.symlink_status())) continue;
    names.push_back(entry.path().lexically_relative(path(folder)));
  }
  std::ranges::sort(names);
  return names;
}

void Workspace::save(const std::string& name, const Image& image, const Metadata& metadata) const {
  MemoryBudget budget{.memory = kAmpleMemory};
  MemoryLease memory(budget);
  OutputFile file(path(name));
  Losses losses;
  const std::string extension = lower_case(extension_of(name));
  const Format& format = *format_by_extension(extension);
  const auto encoder = format.encode({file, extension, format.extensions[0], {}, losses, memory});
  const int block_rows = encoder->begin_page({.shape = image.shape(), .metadata = metadata}, memory);
  const ConstBand all = image.band();
  for (int top = 0; top < all.rows.end; top += block_rows) {
    const ConstBand rows = all.part(Span{top, top + block_rows}.within(all.rows));
    encoder->write(rows, encoder->encode(rows));
  }
  encoder->finish();
  file.seal();
  file.commit();
}

Loaded Workspace::load(const std::string& name, std::optional<int> page) const {
  MemoryBudget budget{.memory = kAmpleMemory};
  MemoryLease memory(budget);
  const Document document(path(name), page);
  Picture picture(document, document.pages()[0], memory);
  Loaded loaded{picture.header(), Image(picture.shape())};
  picture.read(loaded.image.band());
  return loaded;
}

Result Workspace::run(Words arguments, Launch launch) const {
  return start(std::move(arguments), std::move(launch)).wait();
}

Process Workspace::start(Words arguments, Launch launch) const {
  arguments.insert(arguments.begin(), program_path());
  return {root_, std::move(arguments), std::move(launch)};
}

Result Workspace::shell(const std::string& line, Launch launch) const {
  launch.environment.push_back("IMGFILT=" + program_path());
  return Process(root_, {"bash", "-o", "pipefail", "-c", line}, std::move(launch)).wait();
}

}  // namespace imgfilt::test
