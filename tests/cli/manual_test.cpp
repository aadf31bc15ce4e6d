#include <filesystem>

#include "cli/manual/manual.h"
#include "tests/cli/series.h"

namespace imgfilt::test {
namespace {

namespace fs = std::filesystem;

bool lacks(const Workspace& here, const std::string& program) {
  if (here.shell("command -v " + program).code == 0) return false;
  report_skipped(program + " is not installed");
  return true;
}

bool has_module(const std::string& name) {
  return fs::exists(fs::path(program_path()).parent_path() / fmt::format("imgfilt-{}.so", name));
}

void check_names_everything(const std::string& text) {
  for (const OptionEntry& entry : option_table())
    CHECK_THAT(text, ContainsSubstring(fmt::format("--{}", entry.name)));
  for (const CommandEntry& entry : command_table())
    CHECK_THAT(text, ContainsSubstring(fmt::format("imgfilt {}", entry.name)));
}

TEST_CASE("the help, the man page and the page on commands name every command and option") {
  const Workspace here;
  const std::string help = expect_code(0, here.run({"--help"})).out;
  std::string page = expect_code(0, here.run({"man"})).out;
  for (std::size_t at = 0; (at = page.find("\\:", at)) != std::string::npos;) page.erase(at, 2);
  std::erase(page, '\\');
  for (const std::string& text : {help, page}) {
    check_names_everything(text);
    for (const CatalogueEntry& entry : filter_catalogue())
      CHECK_THAT(text, ContainsSubstring(entry.synopsis()));
  }
  check_names_everything(here.read(IMGFILT_SOURCE_DIR "/docs/commands.md"));
  CHECK(here.run({}).out == help);
  CHECK_THAT(help, ContainsSubstring(here.run({"filters"}).out) && !ContainsSubstring("\x1b"));
  CHECK(here.run({"--version"}).out == "imgfilt " IMGFILT_VERSION "\n");

  const std::string topic = expect_code(0, here.run({"compare", "--help"})).out;
  CHECK_THAT(topic, ContainsSubstring("--runs") && !ContainsSubstring("--resume"));
  CHECK(here.run({"help", "compare"}).out == topic);
}

TEST_CASE("the examples in the help run") {
  const Workspace here;
  const Image image = make_image({16, 12, {SampleType::u8, Color::rgb}}, Content::smooth, 1);
  for (const char* name : {"photo.jpg", "scan.tif", "shoot/day/a.jpg", "images/a.png"})
    here.save(name, image);
  for (const Example& example : kExamples) {
    if (example.line.starts_with("mpirun") || example.command == Command::man) continue;  // tested apart
    INFO(example.line);
    expect_code(0, here.shell(fmt::format(R"(imgfilt() {{ "$IMGFILT" "$@"; }}; {})", example.line),
                              {here.read("photo.jpg")}));
  }
  for (const char* name : {"out.png", "out/day/a.jpg", "filteredImages/filtereda.png"})
    CHECK(here.exists(name));
}

TEST_CASE("the examples in the README run") {
  const Workspace here;
  fs::create_directory_symlink(IMGFILT_SOURCE_DIR "/data", here.path("data"));
  std::istringstream readme(here.read(IMGFILT_SOURCE_DIR "/README.md"));
  bool is_code = false;
  for (std::string line; std::getline(readme, line);) {
    if (line.starts_with("```")) {
      is_code = !is_code;
    } else if (is_code && !line.starts_with("tests/run")) {
      INFO(line);
      expect_code(0, here.shell(R"(imgfilt() { "$IMGFILT" "$@"; }; cli/run() { imgfilt "$@"; }; )" + line));
    }
  }
  for (const char* name : {"out.png", "clean.jpg", "soft.png", "edges/scene.png"})
    CHECK(here.load(name).image.shape() == here.load("data/scene.jpg").image.shape());
  CHECK(here.exists("times.svg"));
}

TEST_CASE("the man page renders without a warning, and with its quotes and dashes as typed") {
  const Workspace here;
  if (lacks(here, "groff")) return;
  const Result result = expect_code(0, here.shell(R"("$IMGFILT" man | groff -man -ww -Tutf8 -P-cbou)"));
  CHECK(result.err.empty());
  CHECK_THAT(result.out, ContainsSubstring("imgfilt -k '1 2 1; 2 4 2; 1 2 1 / 16' - -o - --format png"));
}

/// What is typed, and what is then offered.
const std::pair<std::string, std::string> kCompletions[] = {
    {"imgfilt com", "compare completions"},
    {"imgfilt -f sh", "sharpen"},
    {"imgfilt max a.png -f normalize:", "normalize:batch normalize:stack"},
    {"imgfilt compare --r", "--range --recursive --runs"},
    {"imgfilt --res", "--resume"},
    {"imgfilt --border ref", "reflect reflect101"},
    {"imgfilt -b c", "cuda"},
    {"imgfilt completions ", "bash fish zsh"},
    {"imgfilt -j ", ""}};

/// `complete` prints an offer a line for $LINE, with the script in the file `script`.
void check_completions(const std::string& shell, const std::string& complete) {
  const Workspace here;
  if (lacks(here, shell)) return;
  here.write("script", expect_code(0, here.run({"completions", shell})).out);
  here.write("complete", complete);
  for (const auto& [line, offers] : kCompletions) {
    INFO(line);
    const Launch launch{.environment = {"LINE=" + line, "HOME=" + here.path()}};
    const Result result =
        here.shell("mkdir -p empty; cd empty; " + shell + " ../complete | cut -f1 | sort | xargs", launch);
    CHECK(expect_code(0, result).out == offers + "\n");
    CHECK(result.err.empty());
  }
}

TEST_CASE("bash completes commands, options and their values") {
  check_completions("bash", R"(source ../script
    compopt() { :; }
    COMP_LINE=$LINE COMP_POINT=${#LINE} _imgfilt imgfilt "${LINE##* }"
    printf '%s\n' "${COMPREPLY[@]}")");
}

TEST_CASE("fish completes commands, options and their values") {
  check_completions("fish", "source ../script; complete -C $LINE; true");
}

// zsh completes only in its line editor, so one runs on a terminal of its own and logs what is offered.
TEST_CASE("zsh completes commands, options and their values") {
  check_completions("zsh", R"(zmodload zsh/zpty
    print -r '
      autoload compinit; compinit -uD; source ../script
      compadd() {
        local -a offers
        (( ${@[(I)-[ODA]]} )) || { builtin compadd -O offers "$@"; print -rl -- $offers >> ../offers }
        builtin compadd "$@"
      }
      zle-line-init() { LBUFFER=$LINE; zle complete-word; exit }
      zle -N zle-line-init' > ../.zshrc
    : > ../offers
    zpty editor 'TERM=xterm ZDOTDIR=$HOME zsh -di'
    zpty -r editor > /dev/null
    sort -u ../offers)");
}

TEST_CASE("the installed tree is complete, and works after it is moved") {
  const Workspace here;
  if (lacks(here, "cmake")) return;
  expect_code(
      0, here.shell(R"(cmake -DCMAKE_INSTALL_PREFIX="$PWD/first" -P "${IMGFILT%/*}/cli/cmake_install.cmake" &&
                               mv first 'moved tree' && ln -s 'moved tree/bin/imgfilt' link)"));
  const std::pair<std::string, Words> printed[] = {
      {"man/man1/imgfilt.1", {"man"}},
      {"bash-completion/completions/imgfilt", {"completions", "bash"}},
      {"zsh/site-functions/_imgfilt", {"completions", "zsh"}},
      {"fish/vendor_completions.d/imgfilt.fish", {"completions", "fish"}}};
  for (const auto& [file, command] : printed)
    CHECK(here.read("moved tree/share/" + file) == here.run(command).out);
  CHECK(here.exists("moved tree/lib/imgfilt/imgfilt-mpi.so") == has_module("mpi"));

  here.save("a.jpg", make_image({16, 12, {SampleType::u8, Color::rgb}}, Content::smooth, 1));
  const std::string output = has_module("opencv") ? "webp" : "png";
  expect_code(0, here.shell("./link -f sharpen a.jpg -o installed." + output));
  expect_code(0, here.run({"-f", "sharpen", "a.jpg", "-o", "built." + output}));
  CHECK(here.read("installed." + output) == here.read("built." + output));
}

}  // namespace
}  // namespace imgfilt::test
