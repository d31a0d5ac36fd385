// One kernel source for every instruction set. A kernel is a generic lambda; dispatch() inlines it,
// with all that it calls, into one function for each instruction set, where the compiler
// vectorises it. Whatever is not inlined stays portable code, so an older CPU can never be led to
// an instruction that it lacks, as it can when whole files are compiled with -mavx2.
#pragma once

#include "simd/avx2.h"
#include "simd/avx512.h"
#include "simd/isa.h"
#include "simd/portable.h"

namespace gradwood {

// Calls kernel(lanes). The argument's type has the few operations that compilers do not find by
// themselves; portable.h documents them.
template <class Kernel>
auto dispatch(const Kernel& kernel) {
#ifdef GRADWOOD_X86_KERNELS
  const Isa isa = active_isa();
  if (isa == Isa::kAvx512) return Avx512::run(kernel);
  if (isa == Isa::kAvx2) return Avx2::run(kernel);
#endif
  return Portable::run(kernel);
}

}  // namespace gradwood
