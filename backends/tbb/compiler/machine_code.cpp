#include "backends/tbb/compiler/machine_code.h"

#ifdef __x86_64__

#include <xbyak/xbyak.h>

#include <climits>
#include <map>
#include <mutex>
#include <utility>

namespace imgfilt::cpu {
namespace {

using StepCode = VectorStep::Code;

/// Gives each value a register while it is needed. If none is free, the value whose next use is furthest away
/// moves to memory.
class LoopAssembler final : public Xbyak::CodeGenerator {
 public:
  explicit LoopAssembler(const VectorLoop& loop)
      : CodeGenerator(kBytesPerStep * (loop.steps.size() + loop.pointer_strides.size() + 8),
                      Xbyak::DontSetProtectRWE),
        loop_(loop),
        is_avx512_(loop.words == 16),
        first_spill_(loop.slots + divide_up(static_cast<int>(sizeof(void*) * loop.pointer_strides.size()),
                                            VectorLoop::kSlotBytes)) {
    // A splice is at a quarter, a half or three quarters of the lanes. Each has a mask register.
    for (int quarters = 1; is_avx512_ && quarters < 4; ++quarters) {
      mov(eax, 0xffff << 4 * quarters & 0xffff);
      kmovw(splice_mask(4 * quarters), eax);
    }
    Xbyak::Label streaming;
    test(cl, cl);
    jnz(streaming, T_NEAR);
    add_loop(false);
    L(streaming);
    add_loop(true);
  }

  std::size_t data_bytes() const {
    return static_cast<std::size_t>(first_spill_ + most_spills_) * VectorLoop::kSlotBytes;
  }

 private:
  /// Two loops, in each of which a step may spill and reload all its operands.
  static constexpr std::size_t kBytesPerStep = 256;
  static constexpr int kNone = VectorStep::kNone;

  struct Place {
    int reg = kNone;
    int slot = kNone;
    std::vector<int> uses;  // the steps that still need it, the last first
  };

  // The arguments, by the System V convention.
  const Xbyak::Reg64& data_ = rdi;
  const Xbyak::Reg64& output_ = rsi;
  const Xbyak::Reg64& turns_ = rdx;
  const Xbyak::Reg64& upcoming_ = r8;
  /// The first pointers stay in these while a loop runs, and the others in memory.
  const std::array<Xbyak::Reg64, 4> held_pointers_{rcx, r9, r10, r11};

  Xbyak::Xmm vector(int reg) const {
    return is_avx512_ ? Xbyak::Xmm(Xbyak::Operand::ZMM, reg) : Xbyak::Xmm(Xbyak::Operand::YMM, reg);
  }
  static Xbyak::Opmask splice_mask(int lanes) { return Xbyak::Opmask(1 + lanes / 4); }
  Xbyak::Address slot_at(int slot) const {
    return ptr[data_ + static_cast<std::size_t>(slot) * VectorLoop::kSlotBytes];
  }
  Xbyak::Address pointer_at(std::size_t number) const {
    return qword[data_ + static_cast<std::size_t>(loop_.slots) * VectorLoop::kSlotBytes +
                 sizeof(void*) * number];
  }
  Place& place_of(int value) { return places_.begin()[value]; }

  void add_loop(bool streams) {
    find_uses();
    holders_.assign(is_avx512_ ? 32 : 16, kNone);
    free_spills_.clear();
    spills_ = 0;
    pointer_in_rax_ = kNone;
    const std::size_t held = std::min(loop_.pointer_strides.size(), held_pointers_.size());
    for (std::size_t number = 0; number < held; ++number) mov(held_pointers_[number], pointer_at(number));
    Xbyak::Label turn;
    align(16);
    L(turn);
    for (int line = 0; line < loop_.prefetch_stride; line += 64)
      prefetcht1(ptr[upcoming_ + static_cast<std::size_t>(line)]);
    for (step_ = 0; step_ < std::ssize(loop_.steps); ++step_) {
      const VectorStep& step = loop_.steps.begin()[step_];
      if (step.code == StepCode::slot) {
        place_of(step_).slot = step.place;
      } else if (step.code == StepCode::store) {
        const Xbyak::Xmm value = in_register(step.operands[0]);
        const Xbyak::Address target = ptr[output_ + static_cast<std::size_t>(step.offset)];
        streams ? vmovntps(target, value) : vmovups(target, value);
        release_operands(step);
      } else if (!place_of(step_).uses.empty()) {
        add_step(step);
      }
    }
    for (std::size_t number = 0; number < loop_.pointer_strides.size(); ++number) {
      const auto stride = static_cast<std::uint32_t>(loop_.pointer_strides[number]);
      number < held ? add(held_pointers_[number], stride) : add(pointer_at(number), stride);
    }
    add(output_, static_cast<std::uint32_t>(loop_.output_stride));
    add(upcoming_, static_cast<std::uint32_t>(loop_.prefetch_stride));
    dec(turns_);
    jnz(turn, T_NEAR);
    for (std::size_t number = 0; number < held; ++number) mov(pointer_at(number), held_pointers_[number]);
    vzeroupper();
    ret();
  }

  /// A step that no store depends on gets no uses, and is left out.
  void find_uses() {
    places_.assign(loop_.steps.size(), {});
    for (auto index = static_cast<int>(loop_.steps.size()); index-- > 0;) {
      const VectorStep& step = loop_.steps.begin()[index];
      if (step.code != StepCode::store && place_of(index).uses.empty()) continue;
      for (const int operand : step.operands) {
        if (operand != kNone) place_of(operand).uses.push_back(index);
      }
    }
  }

  /// The operands of the current step are needed soonest, so they are never the ones to go.
  int take_register(int value) {
    const auto chosen = std::ranges::max_element(
        holders_, {}, [&](int holder) { return holder == kNone ? INT_MAX : place_of(holder).uses.back(); });
    const auto reg = static_cast<int>(chosen - holders_.begin());
    if (*chosen != kNone) {
      Place& evicted = place_of(*chosen);
      evicted.reg = kNone;
      if (evicted.slot == kNone) vmovaps(slot_at(evicted.slot = take_spill()), vector(reg));
    }
    *chosen = value;
    if (value != kNone) place_of(value).reg = reg;
    return reg;
  }

  int take_spill() {
    if (free_spills_.empty()) free_spills_.push_back(first_spill_ + spills_++);
    most_spills_ = std::max(most_spills_, spills_);
    const int slot = free_spills_.back();
    free_spills_.pop_back();
    return slot;
  }

  Xbyak::Xmm in_register(int value) {
    Place& place = place_of(value);
    if (place.reg == kNone) vmovaps(vector(take_register(value)), slot_at(place.slot));
    return vector(place.reg);
  }

  void release_operands(const VectorStep& step) {
    for (const int operand : step.operands) {
      if (operand == kNone) continue;
      Place& place = place_of(operand);
      place.uses.pop_back();
      if (!place.uses.empty()) continue;
      if (place.reg != kNone) holders_.begin()[place.reg] = kNone;
      if (place.slot >= first_spill_) free_spills_.push_back(place.slot);
    }
  }

  Xbyak::Address address_of(const VectorStep& load) {
    if (load.place < std::ssize(held_pointers_))
      return ptr[held_pointers_.begin()[load.place] + static_cast<std::size_t>(load.offset)];
    if (std::exchange(pointer_in_rax_, load.place) != load.place)
      mov(rax, pointer_at(static_cast<std::size_t>(load.place)));
    return ptr[rax + static_cast<std::size_t>(load.offset)];
  }

  void add_step(const VectorStep& step) {
    // All operands are put in registers. A slot then stays there for as long as there is room.
    std::array<Xbyak::Xmm, 4> operands;
    for (std::size_t place = 0; place < operands.size() && step.operands[place] != kNone; ++place)
      operands[place] = in_register(step.operands[place]);
    const auto& [a, b, c, d] = operands;
    // AVX2 has no mask registers, so it compares into the result's, which may then be no operand's.
    const bool keeps_operands = step.code == StepCode::choose && !is_avx512_;
    if (!keeps_operands) release_operands(step);
    const Xbyak::Xmm result = vector(take_register(step_));
    if (keeps_operands) release_operands(step);
    if (loop_.lanes != Lanes::f32 && add_whole_step(step, result, operands)) return;
    constexpr std::uint8_t kDownwards = 9;  // and without an exception for the inexact result
    switch (step.code) {
      case StepCode::load: return vmovups(result, address_of(step));
      case StepCode::load_bytes: return vpmovzxbd(result, address_of(step));
      case StepCode::load_words: return vpmovzxwd(result, address_of(step));
      case StepCode::to_float: return vcvtdq2ps(result, a);
      case StepCode::to_whole: return vcvttps2dq(result, a);
      case StepCode::floor:
        return is_avx512_ ? vrndscaleps(result, a, kDownwards) : vroundps(result, a, kDownwards);
      case StepCode::sqrt: return vsqrtps(result, a);
      case StepCode::add: return vaddps(result, a, b);
      case StepCode::subtract: return vsubps(result, a, b);
      case StepCode::multiply: return vmulps(result, a, b);
      case StepCode::divide: return vdivps(result, a, b);
      case StepCode::product_less:
      case StepCode::less_product: return add_fused(step.code == StepCode::less_product, result, a, b, c);
      case StepCode::lesser: return vminps(result, a, b);
      case StepCode::greater: return vmaxps(result, a, b);
      case StepCode::bit_and: return vandps(result, a, b);
      case StepCode::bit_xor: return vxorps(result, a, b);
      case StepCode::choose:
        if (is_avx512_) {
          vcmpps(k1, a, b, static_cast<std::uint8_t>(step.place));
          return vblendmps(result | k1, d, c);
        }
        vcmpps(result, a, b, static_cast<std::uint8_t>(step.place));
        return vblendvps(result, d, c, result);
      case StepCode::pack_to_signed_words: return vpackssdw(result, a, b);
      case StepCode::pack_to_words: return vpackusdw(result, a, b);
      case StepCode::pack_to_bytes: return vpackuswb(result, a, b);
      case StepCode::shuffle_bytes: return vpshufb(result, a, b);
      case StepCode::permute:
        return vpermd(Xbyak::Ymm(result.getIdx(), result.getKind(), static_cast<int>(result.getBit())),
                      Xbyak::Ymm(b.getIdx(), b.getKind(), static_cast<int>(b.getBit())), a);
      case StepCode::splice:
        return is_avx512_ ? vblendmps(result | splice_mask(step.place), a, b)
                          : vblendps(result, a, b, static_cast<std::uint8_t>(0xff << step.place));
      case StepCode::magnitude: return vpabsw(result, a);
      case StepCode::slot:
      case StepCode::store: break;
    }
  }

  /// A fused instruction overwrites one of its operands.
  void add_fused(bool negates_product, const Xbyak::Xmm& result, const Xbyak::Xmm& a, const Xbyak::Xmm& b,
                 const Xbyak::Xmm& c) {
    if (result.getIdx() == c.getIdx()) return negates_product ? vfnmadd231ps(c, a, b) : vfmsub231ps(c, a, b);
    const bool is_second = result.getIdx() == b.getIdx();
    if (!is_second && result.getIdx() != a.getIdx()) vmovaps(result, a);
    negates_product ? vfnmadd213ps(result, is_second ? a : b, c) : vfmsub213ps(result, is_second ? a : b, c);
  }

  /// Returns false if the step is the same in whole numbers as in floats.
  bool add_whole_step(const VectorStep& step, const Xbyak::Xmm& result,
                      const std::array<Xbyak::Xmm, 4>& operands) {
    const auto& [a, b, c, d] = operands;
    const bool is_byte = loop_.lanes == Lanes::u8;
    const bool is_signed = loop_.lanes == Lanes::i16;
    switch (step.code) {
      case StepCode::load_bytes: vpmovzxbw(result, address_of(step)); break;
      case StepCode::add: is_byte ? vpaddb(result, a, b) : vpaddw(result, a, b); break;
      case StepCode::subtract:
        is_byte ? vpsubusb(result, a, b) : is_signed ? vpsubw(result, a, b) : vpsubusw(result, a, b);
        break;
      case StepCode::multiply: vpmullw(result, a, b); break;
      case StepCode::lesser:
        is_byte ? vpminub(result, a, b) : is_signed ? vpminsw(result, a, b) : vpminuw(result, a, b);
        break;
      case StepCode::greater:
        is_byte ? vpmaxub(result, a, b) : is_signed ? vpmaxsw(result, a, b) : vpmaxuw(result, a, b);
        break;
      case StepCode::choose:
        if (is_avx512_) {
          is_byte ? vpcmpeqb(k1, a, b) : vpcmpeqw(k1, a, b);
          is_byte ? vpblendmb(result | k1, d, c) : vpblendmw(result | k1, d, c);
        } else {
          is_byte ? vpcmpeqb(result, a, b) : vpcmpeqw(result, a, b);
          vpblendvb(result, d, c, result);
        }
        break;
      default: return false;
    }
    return true;
  }

  const VectorLoop& loop_;
  bool is_avx512_;
  int first_spill_;
  int most_spills_ = 0;
  // The state while a loop is added:
  int step_ = 0;
  std::vector<Place> places_;  // of each step's value
  std::vector<int> holders_;   // the value in each register
  std::vector<int> free_spills_;
  int spills_ = 0;
  int pointer_in_rax_ = kNone;
};

std::shared_ptr<const MachineCode> assemble(const VectorLoop& loop) {
  const auto assembler = std::make_shared<LoopAssembler>(loop);
  if (!assembler->setProtectModeRE(false)) return nullptr;
  return std::make_shared<const MachineCode>(
      MachineCode{assembler->getCode<MachineCode::Function*>(), assembler->data_bytes(), assembler});
}

}  // namespace

std::shared_ptr<const MachineCode> MachineCode::of(const VectorLoop& loop) {
  // A batch asks for the same few loops for each file.
  constexpr std::size_t kMostRemembered = 64;
  static std::mutex mutex;
  static std::map<VectorLoop, std::shared_ptr<const MachineCode>> remembered;
  const std::scoped_lock lock(mutex);
  if (const auto known = remembered.find(loop); known != remembered.end()) return known->second;
  if (remembered.size() == kMostRemembered) remembered.clear();
  return remembered[loop] = assemble(loop);
}

}  // namespace imgfilt::cpu

#else

std::shared_ptr<const imgfilt::cpu::MachineCode> imgfilt::cpu::MachineCode::of(const VectorLoop& /*loop*/) {
  return nullptr;
}

#endif
