#include <map>

#include "core/base/limits.h"
#include "core/base/spelling.h"
#include "core/filters/catalogue.h"
#include "core/filters/expression/scanner.h"

namespace imgfilt {
namespace {

struct Operator {
  std::string_view sign;
  int precedence;
  Opcode code;
  bool swaps = false;
};

/// A longer sign comes before any shorter one that it starts with, so that `<=` is not read as `<`.
constexpr Operator kOperators[] = {
    {"||", 1, Opcode::either},        {"&&", 2, Opcode::both},      {"==", 3, Opcode::equal},
    {"!=", 3, Opcode::unequal},       {"<=", 4, Opcode::at_most},   {"<", 4, Opcode::less},
    {">=", 4, Opcode::at_most, true}, {">", 4, Opcode::less, true}, {"+", 5, Opcode::add},
    {"-", 5, Opcode::subtract},       {"*", 6, Opcode::multiply},   {"/", 6, Opcode::divide}};

struct Function {
  std::string_view name;
  Opcode code;
};

constexpr Function kFunctions[] = {{"abs", Opcode::abs},     {"min", Opcode::min},     {"max", Opcode::max},
                                   {"floor", Opcode::floor}, {"round", Opcode::round}, {"sqrt", Opcode::sqrt},
                                   {"pow", Opcode::pow},     {"exp", Opcode::exp},     {"log", Opcode::log},
                                   {"atan2", Opcode::atan2}, {"clamp", Opcode::select}};

/// In the order of PendingStatistic::Kind.
constexpr std::string_view kStatistics[] = {"image_max", "image_min", "image_mean"};

std::optional<Term> built_in(std::string_view name) {
  using enum Term::Kind;
  const std::map<std::string_view, Term> all{{"v", {image}},           {"x", {step, Opcode::x}},
                                             {"y", {step, Opcode::y}}, {"white", {white}},
                                             {"width", {width}},       {"height", {height}}};
  if (all.contains(name)) return all.at(name);
  Term term{.kind = channel, .name = std::string(name)};
  if (const std::size_t place = std::string_view("argb").find(name);
      name.size() == 1 && place != std::string_view::npos) {
    term.index = Term::kAlpha + static_cast<int>(place);
    return term;
  }
  if (name.size() < 2 || name.size() > 5 || name[0] != 'c' ||
      name.find_first_not_of("0123456789", 1) != std::string_view::npos)
    return std::nullopt;
  term.index = std::stoi(term.name.substr(1));
  return term;
}

/// Reads by precedence climbing. Only brackets, signs and choices recurse, and their depth is limited.
class Parser {
 public:
  Parser(std::string_view text, std::span<const std::string> image_names) : scanner_(text) {
    for (int index = 0; const std::string& name : image_names)
      names_[name] = add({.kind = Term::Kind::image, .index = ++index});
  }

  Formula parse() {
    for (std::string_view name; !(name = scanner_.take_assignment()).empty();) {
      const std::size_t value = choice();
      names_[std::string(name)] = value;
      if (!scanner_.is_at_end()) scanner_.expect(";");
      if (scanner_.is_at_end()) scanner_.fail_expecting("after the last ';', the result");
    }
    do {
      if (std::ssize(formula_.results) == limits::kChannels)
        scanner_.fail(fmt::format("the limit is {} channels", limits::kChannels), scanner_.offset());
      formula_.results.push_back(choice());
    } while (scanner_.take(","));
    const bool has_ended = scanner_.take(";");
    if (!scanner_.is_at_end()) scanner_.fail_expecting(has_ended ? "the end" : "an operator or the end");
    return std::move(formula_);
  }

 private:
  using Id = std::size_t;

  const Term& at(Id id) const { return formula_.terms[id]; }
  bool is_number(Id id) const { return at(id).is_number(); }

  Id add(Term term) {
    const auto key =
        std::tuple(term.kind, term.code, term.operands, std::bit_cast<std::uint32_t>(term.number), term.index,
                   term.dx, term.dy, term.dz);
    const auto [place, is_new] = known_.try_emplace(key, formula_.terms.size());
    if (is_new) formula_.terms.push_back(std::move(term));
    return place->second;
  }

  Id number(float value) { return add({.number = value}); }

  void count_operation() {
    if (++operations_ > limits::kExpressionOperations)
      scanner_.fail(fmt::format("the limit is {} operations", limits::kExpressionOperations),
                    scanner_.offset());
  }

  Id step(Opcode code, std::vector<Id> operands) {
    if (!std::ranges::all_of(operands, [&](Id id) { return is_number(id); }))
      return add({Term::Kind::step, code, std::move(operands)});
    operands.resize(3, operands[0]);
    return number(evaluate(code, at(operands[0]).number, at(operands[1]).number, at(operands[2]).number));
  }

  template <class Read>
  Id nested(const Read& read) {
    if (depth_++ > limits::kExpressionDepth)
      scanner_.fail(fmt::format("it is nested past the limit of {} deep", limits::kExpressionDepth),
                    scanner_.offset());
    const Id id = read();
    --depth_;
    return id;
  }

  Id choice() {
    return nested([&] {
      const Id test = binary(1);
      if (!scanner_.take("?")) return test;
      count_operation();
      const Id if_true = choice();
      scanner_.expect(":");
      return step(Opcode::select, {test, if_true, choice()});
    });
  }

  Id binary(int least_precedence) {
    for (Id left = unary();;) {
      const auto* op = std::ranges::find_if(kOperators, [&](const Operator& one) {
        return one.precedence >= least_precedence && scanner_.take(one.sign);
      });
      if (op == std::end(kOperators)) return left;
      count_operation();
      const Id right = binary(op->precedence + 1);
      left = step(op->code, op->swaps ? std::vector{right, left} : std::vector{left, right});
    }
  }

  Id unary() {
    const auto operand = [&] { return nested([&] { return unary(); }); };
    if (scanner_.take("+")) return operand();
    const bool negates = scanner_.take("-");
    if (!negates && !scanner_.take("!")) return neighbour_of(primary());
    const Id value = operand();
    if (!is_number(value)) count_operation();
    return negates ? step(Opcode::negate, {value}) : step(Opcode::equal, {value, number(0)});
  }

  Id neighbour_of(Id value) {
    while (scanner_.take("[")) {
      const int dx = offset();
      scanner_.expect(",");
      const int dy = offset();
      const int dz = scanner_.take(",") ? offset() : 0;
      scanner_.expect("]");
      // An image's neighbour is only read, but any other value must first be computed as an image.
      if (at(value).kind != Term::Kind::image && at(value).kind != Term::Kind::channel) count_operation();
      if (dx != 0 || dy != 0 || dz != 0)
        value = add({.kind = Term::Kind::neighbour, .operands = {value}, .dx = dx, .dy = dy, .dz = dz});
    }
    return value;
  }

  float constant(std::string_view what) {
    const std::size_t start = scanner_.offset();
    const Id id = choice();
    if (!is_number(id)) scanner_.fail(fmt::format("{} must be a fixed number", what), start);
    return at(id).number;
  }

  int offset() {
    const std::size_t start = scanner_.offset();
    const float value = constant("an offset");
    if (value != std::floor(value)) scanner_.fail("an offset must be a whole number", start);
    if (std::fabs(value) > limits::kExpressionOffset)
      scanner_.fail(fmt::format("the limit for an offset is {}", limits::kExpressionOffset), start);
    return static_cast<int>(value);
  }

  Id primary() {
    if (const std::optional<float> value = scanner_.take_number()) return number(*value);
    if (scanner_.take("(")) {
      const Id inner = choice();
      scanner_.expect(")");
      return inner;
    }
    const std::size_t start = scanner_.offset();
    const std::string name(scanner_.take_name());
    if (name.empty()) scanner_.fail_expecting("a number, a name or '('");
    if (scanner_.take("(")) return call(name, start);
    if (names_.contains(name)) return names_[name];
    if (const std::optional<Term> term = built_in(name)) return add(*term);
    const std::vector<std::string_view> functions = function_names();
    if (std::ranges::count(functions, name) > 0)
      scanner_.fail(fmt::format("{0} is a function, as in {0}(v)", name), start);
    // Remote sensing names bands B1, B2 and so on.
    if (name.size() > 1 && (name[0] == 'B' || name[0] == 'b') && parse_real(name.substr(1)))
      scanner_.fail(fmt::format("there is no name {}; a file's first band is c0, its second c1", quote(name)),
                    start);
    std::vector<std::string_view> all{"v", "white", "width", "height", "x", "y", "r", "g", "b", "a", "c0"};
    for (const auto& entry : names_) all.insert(all.begin(), entry.first);
    scanner_.fail(fmt::format("there is no name {}{}", quote(name), did_you_mean(name, all)), start,
                  Hint::name_an_image);
  }

  static std::vector<std::string_view> function_names() {
    std::vector<std::string_view> names = names_in<Function>(kFunctions);
    names.insert(names.end(), std::begin(kStatistics), std::end(kStatistics));
    for (const CatalogueEntry& entry : filter_catalogue()) names.push_back(entry.name);
    return names;
  }

  Id call(std::string name, std::size_t start) {
    // A filter's name may be written with underscores in place of its hyphens.
    std::string hyphenated = name;
    std::ranges::replace(hyphenated, '_', '-');
    const CatalogueEntry* entry = filter_named(hyphenated);
    if (entry != nullptr) name = hyphenated;
    if (const std::vector<std::string_view> all = function_names(); std::ranges::count(all, name) == 0) {
      const std::string ending = did_you_mean(name == "blur" ? "gaussian" : name, all);
      scanner_.fail(fmt::format("there is no function {}{}", quote(name), ending), start);
    }
    count_operation();
    std::vector<Id> arguments{choice()};
    if (const auto* statistic = std::ranges::find(kStatistics, name); statistic != std::end(kStatistics)) {
      scanner_.expect(")");
      return add({.kind = Term::Kind::statistic,
                  .operands = arguments,
                  .index = static_cast<int>(statistic - kStatistics)});
    }
    const auto* function = std::ranges::find(kFunctions, name, &Function::name);
    // Where a function and a filter share a name, as `log` does, a second argument selects the filter.
    if (function == std::end(kFunctions) || (entry != nullptr && scanner_.sees(",")))
      return filter(name, arguments[0], start);
    while (scanner_.take(",")) arguments.push_back(choice());
    scanner_.expect(")");
    return apply(*function, arguments, start);
  }

  Id apply(const Function& function, const std::vector<Id>& arguments, std::size_t start) {
    const bool takes_more = function.code == Opcode::min || function.code == Opcode::max;
    const int wanted = operands_of(function.code);
    if (std::ssize(arguments) < wanted || (std::ssize(arguments) > wanted && !takes_more)) {
      scanner_.fail(fmt::format("{} takes {}{} value{}, not {}", function.name, takes_more ? "at least " : "",
                                wanted, wanted > 1 ? "s" : "", arguments.size()),
                    start);
    }
    if (function.name == "clamp")
      return step(Opcode::min, {step(Opcode::max, {arguments[0], arguments[1]}), arguments[2]});
    if (!takes_more) return step(function.code, arguments);
    Id result = step(function.code, {arguments[0], arguments[1]});
    for (const Id next : std::span(arguments).subspan(2)) {
      count_operation();
      result = step(function.code, {result, next});
    }
    return result;
  }

  /// Returns a filter's argument as it would be typed after a colon in `-f`: a word, a size, or a number.
  std::string filter_argument() {
    const std::size_t start = scanner_.offset();
    std::string word(scanner_.take_word());
    if (!word.empty() && !names_.contains(word) && (scanner_.sees(",") || scanner_.sees(")"))) return word;
    scanner_.go_back_to(start);
    return fmt::to_string(constant("a filter's parameter"));
  }

  Id filter(std::string text, Id image, std::size_t start) {
    if (find_filter(text).effect.has(kReshapes))
      scanner_.fail(text + " changes the size or the colour space, so it is no function", start);
    if (find_filter(text).effect.has(kMakesLabels))
      scanner_.fail(text + " gives labels, so it is no function; put it before the expression", start);
    while (scanner_.take(",")) {
      const std::string_view key = scanner_.take_assignment();
      text += fmt::format(":{}{}", key, key.empty() ? "" : "=");
      text += filter_argument();
    }
    scanner_.expect(")");
    std::vector<Filter>& filters = formula_.filters;
    const auto index = std::ranges::find(filters, text, &Filter::text) - filters.begin();
    try {
      if (index == std::ssize(filters)) filters.push_back(parse_filter(text));
    } catch (const UsageError& error) {
      scanner_.fail(error.what(), start);
    }
    if (filters.back().confine) scanner_.fail("a function takes no region", start);
    if (filters.back().effect.has(kMeasuresOthers))
      scanner_.fail("a function works on one image, so it does not take batch or stack", start);
    return add({.kind = Term::Kind::filter, .operands = {image}, .index = static_cast<int>(index)});
  }

  ExpressionScanner scanner_;
  Formula formula_;
  std::map<std::string, Id> names_;
  std::map<std::tuple<Term::Kind, Opcode, std::vector<Id>, std::uint32_t, int, int, int, int>, Id> known_;
  int operations_ = 0;
  int depth_ = 0;
};

}  // namespace

Effect Formula::effect() const {
  Effect effect{Fidelity::computed, kNoUnit};
  for (const Term& term : terms) {
    if (term.kind == Term::Kind::channel && term.name[0] == 'c') effect.traits |= kNamesChannels;
    if (term.kind == Term::Kind::width || term.kind == Term::Kind::height || term.code == Opcode::x ||
        term.code == Opcode::y)
      effect.traits |= kReadsPlace;
  }
  // Each named image has a term, whether it is read or not.
  const auto is_side_image = [&](std::size_t id) {
    return terms[id].kind == Term::Kind::image && terms[id].index > 0;
  };
  if (std::ranges::any_of(results, is_side_image) || std::ranges::any_of(terms, [&](const Term& term) {
        return std::ranges::any_of(term.operands, is_side_image);
      }))
    effect.traits |= kReadsSideImage;
  const auto gives_samples_of = [&](bool of_input) {
    std::vector<bool> selects;  // for each term
    const auto only_selects = [&](const Term& term) {
      if (term.is_number()) return term.number == 0;
      if (term.is_input()) return of_input;
      if (term.kind != Term::Kind::step) return term.kind == Term::Kind::image && !of_input;
      const std::vector<std::size_t>& parts = term.operands;
      if (term.code == Opcode::select) return selects[parts[1]] && selects[parts[2]];
      return term.code == Opcode::multiply &&
             (terms[parts[0]].is_boolean() ? bool{selects[parts[1]]}
                                           : terms[parts[1]].is_boolean() && selects[parts[0]]);
    };
    for (const Term& term : terms) selects.push_back(only_selects(term));
    return results.size() == 1 && selects[results[0]];
  };
  effect.traits |= gives_samples_of(true) ? kSelects : gives_samples_of(false) ? kSelectsSideImage : 0;
  return effect;
}

Formula parse_formula(std::string_view text, std::span<const std::string> image_names) {
  return Parser(text, image_names).parse();
}

void check_image_name(std::string_view name) {
  if (name.empty() || ExpressionScanner(name).take_name() != name || name.find('-') != std::string_view::npos)
    throw UsageError("{} is not a name of letters, digits and underscores", quote(name));
  // An image may take a channel's letter as its name, such as `b` for a background.
  if (const std::optional<Term> term = built_in(name); term && term->kind != Term::Kind::channel)
    throw UsageError("{} has a meaning in expressions already; choose another name", quote(name));
}

}  // namespace imgfilt
