// imgfilt._engine: the C++ library as Python's objects. imgfilt/_engine.pyi describes it.

#include <cxxabi.h>
#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>
#include <pthread.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <imgfilt/imgfilt.hpp>
#include <list>
#include <string_view>

namespace nb = nanobind;

namespace imgfilt::python {
namespace {

using Code = nb::dlpack::dtype_code;

struct NumberType {
  Type type;
  std::string_view letters;  // of the buffer protocol, where some have several sizes
  Code code;
  std::uint8_t bytes;
};

/// In the order of Type.
constexpr NumberType kTypes[] = {
    {Type::bit, "?", Code::Bool, 1},  {Type::u8, "B", Code::UInt, 1},   {Type::i8, "b", Code::Int, 1},
    {Type::u16, "H", Code::UInt, 2},  {Type::i16, "h", Code::Int, 2},   {Type::u32, "IL", Code::UInt, 4},
    {Type::i32, "il", Code::Int, 4},  {Type::u64, "LQ", Code::UInt, 8}, {Type::i64, "lq", Code::Int, 8},
    {Type::f16, "e", Code::Float, 2}, {Type::f32, "f", Code::Float, 4}, {Type::f64, "d", Code::Float, 8}};

/// Holds on to an array's memory. nanobind's own arrays cannot be big-endian or unaligned.
class Buffer {
 public:
  Buffer(nb::handle array, int flags) : array_(array) {
    if (PyObject_GetBuffer(array.ptr(), &buffer_, flags) != 0) throw nb::python_error();
  }
  Buffer(const Buffer&) = delete;
  Buffer& operator=(const Buffer&) = delete;
  ~Buffer() { PyBuffer_Release(&buffer_); }

  template <class Void = const void>
  BasicView<Void> view() const {
    std::string_view format = buffer_.format;
    const bool is_big_endian = format.starts_with('>');
    format.remove_prefix(std::min(format.find_first_not_of("@=<>^"), format.size()));
    const auto* const known = std::ranges::find_if(kTypes, [&](const NumberType& one) {
      return format.size() == 1 && one.letters.find(format) != std::string_view::npos &&
             one.bytes == buffer_.itemsize;
    });
    if (known == std::end(kTypes))
      throw UsageError("an array of " +
                       std::string(nb::str(nb::handle(nb::getattr(array_, "dtype"))).c_str()) +
                       " is not supported; give integers, booleans, or floats of up to 64 bits");
    return {buffer_.buf,
            known->type,
            {buffer_.shape, buffer_.shape + buffer_.ndim},
            {buffer_.strides, buffer_.strides + buffer_.ndim},
            is_big_endian};
  }

 private:
  nb::handle array_;
  Py_buffer buffer_{};
};

std::string bytes_of(const nb::bytes& bytes) { return {bytes.c_str(), bytes.size()}; }

/// A message may quote a path, whose bytes need not be UTF-8.
nb::object text_of(std::string_view text) {
  return nb::steal(PyUnicode_DecodeUTF8(text.data(), std::ssize(text), "backslashreplace"));
}

nb::list list_of(const Warnings& warnings) {
  nb::list list;
  for (const std::string& warning : warnings) list.append(text_of(warning));
  return list;
}

nb::object array_of(const Result& result) {
  const NumberType& type = kTypes[static_cast<int>(result.array.type)];
  const std::vector<std::size_t> shape(result.array.shape.begin(), result.array.shape.end());
  const nb::capsule owner(new std::shared_ptr<void>(result.owner),
                          [](void* own) noexcept { delete static_cast<std::shared_ptr<void>*>(own); });
  const nb::dlpack::dtype dtype{static_cast<std::uint8_t>(type.code),
                                static_cast<std::uint8_t>(8 * type.bytes), 1};
  return nb::cast(
      nb::ndarray<nb::numpy>(result.array.data, shape.size(), shape.data(), owner, nullptr, dtype));
}

/// The calls that are at work in the library.
std::atomic<int> calls_at_work = 0;

/// The library's own data is about to be destroyed, so the calls of daemon threads must end first.
void wait_for_calls() {
  constexpr int kMostMilliseconds = 5000;
  for (int waited = 0; calls_at_work > 0 && waited < kMostMilliseconds; ++waited) usleep(1000);
}

/// Does `work(call)` without the GIL. It ends with whatever a signal's handler raises, such as
/// KeyboardInterrupt.
template <class Work>
auto interruptibly(Call call, const Work& work) {
  std::optional<decltype(work(call))> result;
  std::exception_ptr error;
  ++calls_at_work;
  PyThreadState* const state = PyEval_SaveThread();
  call.is_interrupted = [state] {
    if (Py_IsInitialized() == 0) return true;
    PyEval_RestoreThread(state);
    const bool has_raised = PyErr_CheckSignals() != 0;
    PyEval_SaveThread();
    return has_raised;
  };
  try {
    try {
      result = work(call);
    } catch (const std::exception&) {
      error = std::current_exception();
    } catch (...) {
      --calls_at_work;
      throw;
    }
    --calls_at_work;
    PyEval_RestoreThread(state);
  } catch (const abi::__forced_unwind&) {
    // Python ends a thread that asks for the GIL while it exits. Our callers could not clean up without it.
    for (;;) pause();
  }
  if (PyErr_Occurred() != nullptr) throw nb::python_error();
  if (error) std::rethrow_exception(error);
  return std::move(result).value();
}

Options options_of(const nb::dict& given) {
  Options options;
  for (const auto& [key, value] : given) {
    const auto name = nb::cast<std::string>(key);
    const auto take = [&name, value = value](std::string_view own, auto& member) {
      if (name == own && !value.is_none() && !nb::try_cast(value, member))
        throw UsageError("the option " + name + " cannot be " + nb::repr(value).c_str());
      return name == own;
    };
    if (!(take("border", options.border) || take("range", options.range) || take("alpha", options.alpha) ||
          take("background", options.background) || take("flip", options.flip) ||
          take("axes", options.axes) || take("has_alpha", options.has_alpha) ||
          take("nodata", options.nodata) || take("indexed", options.indexed) || take("type", options.type) ||
          take("backend", options.backend) || take("threads", options.threads) ||
          take("memory", options.memory) || take("page", options.page) || take("format", options.format) ||
          take("quality", options.quality) || take("lossless", options.lossless) ||
          take("compression", options.compression)))
      throw std::logic_error("imgfilt has no option " + name);
  }
  return options;
}

/// A recipe, with the arrays that its expressions read.
class BoundRecipe {
 public:
  BoundRecipe(const std::vector<std::tuple<int, nb::bytes>>& steps, const nb::dict& options,
              const nb::dict& images, const nb::dict& files)
      : recipe_(steps_of(steps), complete(options_of(options), images, files)) {}

  BoundRecipe(const BoundRecipe&) = delete;

  nb::tuple apply(nb::handle image, nb::handle out, std::vector<std::ptrdiff_t> origin) const {
    const Buffer input(image, PyBUF_RECORDS_RO);
    std::optional<Buffer> output;
    Call call = out.is_none() ? Call() : into(output.emplace(out, PyBUF_RECORDS).view<void>());
    call.origin = std::move(origin);
    const Result result = interruptibly(
        std::move(call), [this, view = input.view()](const Call& own) { return recipe_(view, own); });
    return nb::make_tuple(out.is_none() ? array_of(result) : nb::borrow(out), list_of(result.warnings));
  }

  nb::tuple read(const nb::bytes& path) const {
    const Result result = interruptibly(
        {}, [this, own_path = bytes_of(path)](const Call& own) { return recipe_.read(own_path, own); });
    return nb::make_tuple(array_of(result), list_of(result.warnings));
  }

  nb::list write(const nb::bytes& path, nb::handle image) const {
    const Buffer input(image, PyBUF_RECORDS_RO);
    return list_of(interruptibly({}, [this, own_path = bytes_of(path), view = input.view()](const Call& own) {
      return recipe_.write(own_path, view, own);
    }));
  }

  std::optional<double> max(nb::handle image) const {
    const Buffer input(image, PyBUF_RECORDS_RO);
    return interruptibly({}, [this, view = input.view()](const Call& own) { return recipe_.max(view, own); });
  }

  nb::dict measure(nb::handle labels, nb::handle image) const {
    const Buffer input(labels, PyBUF_RECORDS_RO);
    std::optional<Buffer> second;
    const ConstView unfiltered =
        image.is_none() ? ConstView() : second.emplace(image, PyBUF_RECORDS_RO).view();
    std::vector<Column> columns = interruptibly({}, [&, view = input.view()](const Call& own) {
      return recipe_.measure(view, second ? &unfiltered : nullptr, own);
    });
    nb::dict table;
    for (Column& column : columns) {
      const auto own = std::make_shared<Column>(std::move(column));
      table[own->name.c_str()] =
          array_of({own->is_whole ? View{own->whole.data(), Type::i64, {std::ssize(own->whole)}}
                                  : View{own->real.data(), Type::f64, {std::ssize(own->real)}},
                    own,
                    {}});
    }
    return table;
  }

  std::vector<int> halo(const std::vector<std::ptrdiff_t>& shape, nb::handle sample) const {
    return recipe_.halo(shape, Buffer(sample, PyBUF_RECORDS_RO).view().type);
  }

  bool reads_more() const {
    return !images_.empty() || !recipe_.files().empty() || recipe_.reads_image_files();
  }

  nb::dict files() const {
    nb::dict files;
    for (const auto& [name, text] : recipe_.files())
      files[nb::bytes(name.data(), name.size())] = nb::bytes(text.data(), text.size());
    return files;
  }

 private:
  static std::vector<Step> steps_of(const std::vector<std::tuple<int, nb::bytes>>& given) {
    std::vector<Step> steps;
    steps.reserve(given.size());
    for (const auto& [kind, text] : given) steps.emplace_back(bytes_of(text), static_cast<Step::Kind>(kind));
    return steps;
  }

  Options complete(Options options, const nb::dict& images, const nb::dict& files) {
    for (const auto& [name, image] : images)
      options.images[nb::cast<std::string>(name)] = images_.emplace_back(image, PyBUF_RECORDS_RO).view();
    for (const auto& [name, text] : files)
      options.files[bytes_of(nb::cast<nb::bytes>(name))] = bytes_of(nb::cast<nb::bytes>(text));
    return options;
  }

  std::list<Buffer> images_;
  Recipe recipe_;
};

void raise_in_python(const std::exception_ptr& thrown, void* /*payload*/) {
  const auto raise = [](PyObject* type, const nb::object& arguments) {
    PyErr_SetObject(type, arguments.ptr());
  };
  try {
    std::rethrow_exception(thrown);
  } catch (const UsageError& error) {
    raise(PyExc_ValueError, text_of(error.what()));
  } catch (const FileError& error) {
    // Given an errno, OSError makes one of its subclasses, such as FileNotFoundError.
    const nb::object text = text_of(error.what());
    raise(PyExc_OSError, error.number != 0 ? nb::make_tuple(error.number, text) : nb::make_tuple(text));
  } catch (const MemoryError& error) {
    raise(PyExc_MemoryError, text_of(error.what()));
  } catch (const Error& error) {
    raise(PyExc_RuntimeError, text_of(error.what()));
  }
}

std::vector<std::tuple<std::string, bool, std::string>> list_backends() {
  std::vector<std::tuple<std::string, bool, std::string>> all;
  for (const BackendInfo& backend : interruptibly({}, [](const Call& /*call*/) { return backends(); }))
    all.emplace_back(backend.name, backend.available, backend.detail);
  return all;
}

}  // namespace
}  // namespace imgfilt::python

NB_MODULE(_engine, module) {  // NOLINT(performance-unnecessary-value-param)
  using namespace imgfilt::python;
  using namespace nb::literals;
  nb::set_leak_warnings(false);  // a daemon thread may hold a recipe until the end
  Py_AtExit(wait_for_calls);
  pthread_atfork(nullptr, nullptr, [] { calls_at_work = 0; });
  nb::register_exception_translator(raise_in_python);
  module.attr("version") = imgfilt::version();
  module.attr("WHOLE_AXIS") = imgfilt::kWholeAxis;
  module.def("backends", list_backends);
  nb::class_<BoundRecipe>(module, "Recipe")
      .def(nb::init<const std::vector<std::tuple<int, nb::bytes>>&, const nb::dict&, const nb::dict&,
                    const nb::dict&>())
      .def("apply", &BoundRecipe::apply, "image"_a, "out"_a.none(), "origin"_a)
      .def("read", &BoundRecipe::read)
      .def("write", &BoundRecipe::write)
      .def("max", &BoundRecipe::max)
      .def("measure", &BoundRecipe::measure, "labels"_a, "image"_a.none())
      .def("halo", &BoundRecipe::halo)
      .def("reads_more", &BoundRecipe::reads_more)
      .def("files", &BoundRecipe::files);
}
