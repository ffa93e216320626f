#pragma once

#include <cstddef>
#include <cstdint>

// How hard the analyses try, which keeps each linear in the shader's size. One that runs out answers that it
// does not know. That may cost speed on the GPU, or refuse a table, but never gives a wrong result.
namespace shaderd::budget {

// Each of these makes a loop of sweeps end.
inline constexpr size_t kOptimisticVisitsPerBlock = 12;
inline constexpr int kPhiSweeps = 16;  // real shaders need three or four
inline constexpr int kHelperSweeps = 16;
inline constexpr int kPatchMaskSweeps = 8;
inline constexpr uint8_t kDemandWidenings = 6;  // after which all lanes are demanded
inline constexpr int kProofAttempts = 4;        // each keeps more values opaque than the last
inline constexpr int kLocalBranchAttempts = 4;  // each leaves more to the whole wave

// Of a whole analysis.
inline constexpr int64_t kProofStepsPerValue = 48;  // each level of nesting walks its inside once more
inline constexpr uint8_t kFactsPerValue = 8;
inline constexpr int kLdsSteps = 50000;  // for all waves together: a few milliseconds
inline constexpr uint32_t kLdsTrips = 64;
inline constexpr int kOffsetSteps = 20000;     // likewise
inline constexpr uint32_t kStepsPerPlace = 8;  // of those, in all of a wave's lanes
inline constexpr size_t kPatchValues = 1 << 15;
inline constexpr size_t kForwardedWords = 256;    // each may need a phi at every join
inline constexpr size_t kEarlyExits = 64;         // each that is tried walks the rest of the shader
inline constexpr size_t kAggregatedAtomics = 64;  // each use is compared with all of them

// Of one question. These also bound the depth of recursion.
inline constexpr int kUsersSearched = 12;  // by value numbering
inline constexpr int kFieldDepth = 3;      // of a word that fields are joined in
inline constexpr size_t kFlagSources = 64;
inline constexpr int kMaskDepth = 4;  // of a mask's operands
inline constexpr int kMaskSteps = 256;
inline constexpr size_t kMaskTerms = 32;
inline constexpr size_t kGatedEdges = 4;
inline constexpr size_t kCounterEdges = 8;          // into the header of a counter's loop
inline constexpr size_t kBranchesAroundSample = 8;  // under more, it is taken to need its whole quad
inline constexpr int kAgreementSteps = 256;
inline constexpr int kAddressDepth = 6;
inline constexpr int kInductionValues = 24;  // between a loop's phi and what it becomes
inline constexpr int kOffsetDepth = 48;      // an address may hold an integer division
// For a value that the lanes of a mask have in common: how far back it looks, and its steps for each value.
inline constexpr int kUniformDepth = 128;
inline constexpr int kUniformSteps = 8;
inline constexpr int kAlignmentSteps = 48;
inline constexpr int kBoundSteps = 48;
inline constexpr int kLaneReadSteps = 64;
inline constexpr int kDominatorsTested = 16;  // for the branches that lead to a block
inline constexpr int kPatternDepth = 8;       // no compiler's pattern is deeper
inline constexpr int kJoinsSeenThrough = 16;
inline constexpr int kWritesBypassed = 64;  // in the history of one register
inline constexpr int kDrawIndexSteps = 64;
inline constexpr int kDenormalDepth = 3;       // in search of the operation that made a float
inline constexpr int kValuesBeforeElse = 8;    // each may be copied
inline constexpr int kValuesAmongStores = 32;  // that share one branch
inline constexpr int kValuesAmongLoads = 256;  // through one pointer, that share their tests
inline constexpr uint32_t kKeyRangeSteps = 600;
inline constexpr uint32_t kKeyTraceSteps = 128;
inline constexpr uint32_t kTableSteps = 4000;
inline constexpr uint32_t kTablePicks = 512;
inline constexpr size_t kTableFrames = 32;

// Written resources that keep their hazards apart. Any more share with these.
inline constexpr uint32_t kOrderedResources = 64;

}  // namespace shaderd::budget
