// Which instruction set the kernels use. Every choice gives the same bits.
#pragma once

#include <cstdint>
#include <vector>

#if defined(__x86_64__) && defined(__GNUC__)
#define GRADWOOD_X86_KERNELS
#endif

namespace gradwood {

enum class Isa : uint8_t { kPortable, kAvx2, kAvx512 };

const char* isa_name(Isa isa);

// What this CPU can run, slowest first.
std::vector<Isa> supported_isas();

// The one that GRADWOOD_ISA names, or else the fastest. Chosen at the first call.
Isa active_isa();

}  // namespace gradwood
