#include <filesystem>

#include "cli/manual/manual.h"
#include "cli/options/other_tools.h"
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

TEST_CASE("the help, the man page and the reference name every command and option") {
  const Workspace here;
  const std::string help = expect_code(0, here.run({"--help"})).out;
  std::string page = expect_code(0, here.run({"man"})).out;
  for (std::size_t at = 0; (at = page.find("\\:", at)) != std::string::npos;) page.erase(at, 2);
  std::erase(page, '\\');
  for (const std::string& text : {help, page}) check_names_everything(text);
  for (const CatalogueEntry& entry : filter_catalogue()) {
    CHECK_THAT(help, ContainsSubstring(fmt::format("\n  {} ", entry.name)));
    CHECK_THAT(page, ContainsSubstring(entry.synopsis()));
  }
  check_names_everything(here.run({"reference"}).out);
  CHECK(here.run({}).out == help);
  CHECK_THAT(help, ContainsSubstring(here.run({"filters"}).out) && !ContainsSubstring("\x1b"));
  CHECK(here.run({"--version"}).out == "imgfilt " IMGFILT_VERSION "\n");

  const std::string topic = expect_code(0, here.run({"compare", "--help"})).out;
  CHECK_THAT(topic, ContainsSubstring("--runs") && !ContainsSubstring("--resume"));
  CHECK(here.run({"help", "compare"}).out == topic);
}

TEST_CASE("the reference is current") {
  const Workspace here;
  INFO("Run: build/imgfilt reference >docs/reference.md");
  const bool is_current =
      expect_code(0, here.run({"reference"})).out == here.read(IMGFILT_SOURCE_DIR "/docs/reference.md");
  CHECK(is_current);
}

TEST_CASE("the common options fit the first screen") {
  std::istringstream help(Workspace().run({"--help"}).out);
  int lines = 1;
  for (std::string line; std::getline(help, line) && !line.starts_with("Below"); ++lines)
    CHECK(line.size() <= 80);
  CHECK(lines <= 24);
}

Result run_line(const Workspace& here, std::string_view line) {
  return here.shell(fmt::format(R"(imgfilt() {{ "$IMGFILT" "$@"; }}; {})", line));
}

TEST_CASE("each filter's help gives its parameters, and an example that runs") {
  const Workspace here;
  here.save("in.tif", make_image({240, 150, kRgb}, Content::smooth, 1));
  here.save("logo.png", make_image({24, 15, kRgb}, Content::smooth, 2));
  for (const CatalogueEntry& entry : filter_catalogue()) {
    INFO(entry.name);
    const std::string help = expect_code(0, here.run({"filters", std::string(entry.name)})).out;
    for (const Parameter& parameter : entry.parameters)
      CHECK_THAT(help, ContainsSubstring(fmt::format("\n  {} ", parameter.name)));
    const std::string example = help.substr(help.find("  imgfilt -f"));
    CHECK_THAT(example, ContainsSubstring(fmt::format("-f {}", entry.name)));
    expect_code(0, run_line(here, example));
  }
  CHECK_THAT(here.run({"filters", "median"}).out,
             ContainsSubstring("Default 3; an odd number from 1 to 255"));
  CHECK(here.run({"help", "median"}).out == here.run({"filters", "median"}).out);
  CHECK(Json::parse(here.run({"filters", "median", "--json"}).out).at("purpose") == "Remove noise");
}

TEST_CASE("other tools' words are answered with options that run") {
  const Workspace here;
  here.save("in.tif", make_image({240, 150, {SampleType::u8, Color::rgb_band}}, Content::smooth, 1));
  here.save("logo.png", make_image({24, 15, kRgb}, Content::smooth, 2));
  for (const Translation& translation : translations()) {
    INFO(translation.words);
    if (!translation.options.empty())
      expect_code(0, run_line(here, fmt::format("imgfilt {} in.tif -o out.tif", translation.options)));
  }
  const std::pair<std::string, std::string> cases[] = {{"-f blur", "write -f gaussian:2"},
                                                       {"-f despeckle", "write -f median:3"},
                                                       {"-f rolling-ball:50", "write -f tophat:101:disk"},
                                                       {"-f threshold_local", "-f sauvola"},
                                                       {"-f GaussianBlur", "-f gaussian"},
                                                       {"-resize 50%", "write -f resize:50%"},
                                                       {"--resize=80x60", "write -f resize:80x60"},
                                                       {"--unsharp 0x2", "write -f unsharp:sigma"},
                                                       {"-f 'resize:8x6!'", "write resize:8x6:exact"},
                                                       {"-f 'resize:8x6>'", "write resize:8x6:shrink"},
                                                       {"-e B4", "first band is c0"},
                                                       {"--strip-gps", "--strip-location"},
                                                       {"-flip", "write -f mirror:y"},
                                                       {"-f flip", "write -f mirror:y"},
                                                       {"--gravity north", "at=north"},
                                                       {"--dpi 300", "no option sets the resolution"},
                                                       {"denoise", "write -f nlmeans"},
                                                       {"--restart", "'--restart'. 'imgfilt --help'"},
                                                       {"--resuem", "did you mean --resume?"}};
  for (const auto& [words, answer] : cases)
    CHECK_THAT(expect_code(2, run_line(here, fmt::format("imgfilt {} in.tif -o b.tif", words))).err,
               ContainsSubstring(answer));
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
    {"imgfilt max a.png -f normalize:", "normalize:batch normalize:slice normalize:stack"},
    {"imgfilt -f unsharp:a", "unsharp:amount="},
    {"imgfilt filters sa", "sauvola"},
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
  CHECK(run_line(Workspace(), R"(source <(imgfilt completions bash); compopt() { :; }
    COMP_LINE='imgfilt -f unsharp:2:th' COMP_POINT=23 _imgfilt imgfilt th; echo "${COMPREPLY[@]}")")
            .out == "threshold=\n");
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

  here.save("a.jpg", make_image({40, 36, kRgb}, Content::smooth, 1));
  for (const Format& format : formats()) {
    const std::string extension(format.extensions[0]);
    INFO(extension);
    // Some formats take no still picture, or their module was not built.
    if (here.run({"-f", "sharpen", "a.jpg", "-o", "built." + extension}).code != 0) continue;
    expect_code(0, here.shell(fmt::format("./link -f sharpen a.jpg -o moved.{0} && ./link max moved.{0}",
                                          extension)));
    CHECK(here.read("moved." + extension) == here.read("built." + extension));
  }
  CHECK(here.exists("moved.png"));
  CHECK(here.exists("moved.webp") == has_module("webp"));
}

}  // namespace
}  // namespace imgfilt::test
