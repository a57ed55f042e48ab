//! The table of passes. The runner, the command, the manual and the file tests all read it.

macro_rules! passes {
    ($($pass:ident $name:literal $doc:literal;)*) => {
        /// A step between reading a program and having its code. Passes and their names may change in any release.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum Pass {$(#[doc = $doc] $pass,)*}

        impl Pass {
            /// Every pass, roughly in the order in which they first run.
            pub const ALL: &[Pass] = &[$(Pass::$pass),*];

            /// The name on the command line.
            pub const fn name(self) -> &'static str {
                match self { $(Pass::$pass => $name,)* }
            }

            /// What it does and what it requires, in a sentence.
            pub const fn description(self) -> &'static str {
                match self { $(Pass::$pass => $doc,)* }
            }
        }
    };
}

impl Pass {
    /// The pass with this name.
    pub fn from_name(name: &str) -> Option<Pass> {
        Self::ALL.iter().copied().find(|pass| pass.name() == name)
    }
}

passes! {
    // Linking.
    Merge "merge" "Links one verified input into those before it.";
    DeferredJobs "deferred-jobs" "Has the front end define each deferred function, once for each key; it requires hooks.";
    Libraries "libraries" "Copies in the definitions that the program declares, from the first library that has any.";
    SelectKernels "select-kernels" "Makes internal functions of the kernels that the options do not name.";
    Specialize "specialize" "Fixes the kernel arguments and globals that the options give values for.";
    FloatModes "float-modes" "Gives float operations the flags for contraction, flushing and approximation that the options ask for.";
    ApplyPolicy "apply-policy" "Hides the symbols that the policy or the target does not export.";
    DropUnreachable "drop-unreachable" "Removes the symbols that no kernel or visible symbol reaches.";
    DefineExternals "define-externals" "Defines the declared C, C++, CUDA and Rust functions that the runtime knows.";
    DefineHeap "define-heap" "Defines the heap's functions that are still only declared once libraries are linked.";
    FoldReflect "fold-reflect" "Answers each `__nvvm_reflect` query whose name is a constant.";
    ShaderFunctions "shader-functions" "For small WGSL, uses that language's own function for each call of the math library that allows an approximation.";
    LinkMath "link-math" "Defines the declared functions of the math library.";
    ResolveExternWeak "resolve-extern-weak" "Makes null the address of each `extern_weak` declaration that nothing has defined.";
    ReadInlinePtx "read-inline-ptx" "Turns inline PTX into opcodes and intrinsics. For the PTX target it leaves what would lose a hint or gain a branch.";
    ExpandIntrinsics "expand-intrinsics" "Replaces each intrinsic that the device lacks by its portable definition.";

    // The optimiser.
    MarkFailureWrappers "mark-failure-wrappers" "Asks for the inlining of each function that passes a failure's text on from its caller.";
    Scalarize "scalarize" "Cuts vectors into their lanes, which every other pass of the optimiser requires.";
    FastMath "fast-math" "Gives every float operation every fast-math flag, if the options ask for that.";
    Inline "inline" "Copies callees into their calls, within a budget; they must have been optimised first.";
    Promote "promote" "Cuts each slot that is only accessed at constant offsets into SSA values, and mirrors in them one that is also read at computed offsets.";
    Simplify "simplify" "Folds instructions and branches, numbers values and removes needless block parameters.";
    DeadCode "dead-code" "Removes the instructions and block parameters that no effect depends on.";
    CleanCfg "clean-cfg" "Merges and skips blocks, and makes selects of small diamonds and switches.";
    Thread "thread" "Copies a small block for an edge that decides its branch, and leaves the copy for `simplify` to fold.";
    Unroll "unroll" "Peels every iteration off a loop with a constant trip count, and leaves the copies for `simplify` to fold.";
    InferSpaces "infer-spaces" "Gives generic pointers the address space that they are known to have.";
    Forward "forward" "Reuses loaded and stored values, removes dead stores and marks invariant loads.";
    Hoist "hoist" "Moves invariant work out of loops, and keeps accumulators in registers.";
    GuardLoops "guard-loops" "Copies a loop's test in front of it, where `hoist` found a load that could then leave the loop.";
    Compact "compact" "Drops removed instructions and unused slots, and puts the blocks in reverse post-order.";

    // Coroutines.
    LowerHandles "lower-handles" "Gives each query of a handle the frame header's meaning, which the other coroutine passes require.";
    Awaits "awaits" "Makes plain calls of the awaits whose handle cannot escape, and sinks each `coro_save`.";
    Split "split" "Cuts a coroutine whose inner frames are decided into a ramp and the functions that resume and destroy it.";
    ResumeDirectly "resume-directly" "Calls the pieces of a coroutine whose ramp was inlined, and elides its frame if every path destroys it.";
    Elide "elide" "Moves the frame of an inlined ramp to the stack if its address goes nowhere, and else allocates it.";
    CallDispatchers "call-dispatchers" "Makes each resume and destroy that is left a call of a dispatcher.";
    FinishCoroutines "finish-coroutines" "Defines the dispatchers and lowers what is left of every frame, once all functions are optimised.";

    // The runtime, and conversion.
    DecodeFailures "decode-failures" "Replaces each call of a C or Rust failure handler with a `raise` of its message.";
    CheckForbidden "check-forbidden" "Reports what the options forbid and a kernel can reach; dead code must be gone.";
    LowerRuntime "lower-runtime" "Lowers `raise` and the operations on the heap, by the front end's hooks or to the runtime.";
    StubFormatters "stub-formatters" "Makes a trap of each declared function of Rust's `core::fmt` that no kernel calls directly.";
    CheckDefined "check-defined" "Reports each symbol that is used and not defined; dead code must be gone.";
    KernelState "kernel-state" "Gives kernels a hidden parameter for the kernel state and hands it down; coroutines must be split.";
    AssignSlots "assign-slots" "Makes a slot of each `stack_alloc` of constant size whose memory no later iteration of a loop can reach.";
    Stack "stack" "Serves `stack_alloc` from a slot of each kernel and hands that down; coroutines must be split.";
    PrivateGlobals "private-globals" "Moves private globals into a slot of each kernel and hands it down; coroutines must be split.";

    // Both back ends.
    ZeroShared "zero-shared" "Makes each kernel clear the zero-initialised shared memory that it reaches.";
    ComputeOverrides "compute-overrides" "Computes in each kernel what the target cannot leave to overrides: derived defaults, and the places of open arrays.";
    LoopTailCalls "loop-tail-calls" "Makes a loop of each cycle of direct tail calls.";
    ExpandBulkMemory "expand-bulk-memory" "Expands `memcpy`, `memmove` and `memset` into loads and stores.";
    Vectorize "vectorize" "Merges a block's aligned accesses to neighbouring scalars into accesses to vectors.";

    // PTX.
    ExposeTailCalls "expose-tail-calls" "Sends each indirect tail call through a function that directly calls the callees which could close a cycle.";
    CudaMessages "cuda-messages" "Makes each `print` a call of `vprintf`, and has each trap record its message.";
    NameLanes "name-lanes" "Gives a mask of all lanes to each subgroup operation on the active lanes that is in uniform control flow.";
    MakeReducible "make-reducible" "Gives each cycle one entry.";
    WidenSignatures "widen-signatures" "Makes device functions take and give 32-bit pointers as 64-bit integers.";
    LimitUnrolling "limit-unrolling" "Marks the loops that `ptxas` would unroll wrongly as never to be unrolled.";
    StrengthReduce "strength-reduce" "Steps a pointer through an innermost loop in place of computing it from the counter.";
    UnrollPartially "unroll-partially" "Makes small counted loops run several iterations at a time.";
    PairHalves "pair-halves" "Makes one packed instruction of two neighbouring ones on 16-bit floats.";
    CopyByValue "copy-by-value" "Copies each by-value parameter that is written or escapes to a slot.";
    BypassDivision "bypass-division" "Divides in 32 bits wherever a test finds that both operands of a 64-bit division fit.";
    SplitUnderaligned "split-underaligned" "Splits each access that is less aligned than PTX requires into narrower ones.";
    ExpandAtomics "expand-atomics" "Makes compare-exchange loops of the atomics that PTX lacks, and plain accesses of those on private memory.";
    LegalizePtx "legalize-ptx" "Rewrites each instruction that the architecture lacks in terms of those that it has.";
    WidenFarPointers "widen-far-pointers" "Computes in 64 bits each 32-bit pointer that may be far from its object where it is compared or kept.";
    WritePtx "write-ptx" "Checks that the module is in PTX's form, and writes it.";

    // SPIR-V, MSL and WGSL.
    Devirtualize "devirtualize" "Makes each indirect call a switch over the functions of its signature whose address is taken.";
    Flatten "flatten" "Makes a kernel one body with no calls; it requires direct calls and no cycle of tail calls.";
    ShaderPrimitives "shader-primitives" "Makes a return of `exit`, gives shared variables their offsets, and answers the questions about memory that the code decides. Requires one body.";
    LowerMatrices "lower-matrices" "Makes operations on cooperative matrices of the `wmma` that was left for them.";
    CheckOperations "check-operations" "Reports the operations in a flat kernel that the device cannot do at all.";
    MergeArms "merge-arms" "Makes one subgroup operation of two that name their members and start the arms of a divergent branch.";
    CheckMembers "check-members" "Makes a flat kernel trap if lanes that name each other come to subgroup operations apart.";
    ShaderMessages "shader-messages" "Makes each `trap` and `print` of a flat kernel write a record, and each trap then return.";
    InitializePrivate "initialize-private" "Stores the initial contents of the private globals that a flat kernel names.";
    DropZeroing "drop-zeroing" "Removes the first stores of zero to a thread's memory, which in WGSL starts as zero.";
    ExpandOperations "expand-operations" "Leaves only relaxed atomics beside fences and plain subgroup operations, and folds known sizes.";
    PackVectors "pack-vectors" "Moves each vector of bytes or halves as one integer.";
    LowerParameters "lower-parameters" "Turns a flat kernel's parameters into reads of the uniform block.";
    ResolvePointers "resolve-pointers" "Turns each access into one to an element of a root; it requires no parameters, messages or bulk operations.";
    GuardForeignPointers "guard-foreign-pointers" "Makes an access trap if its address may be one that the host or an earlier launch stored, and is not the kernel's own.";
    ExpandTextures "expand-textures" "Clamps what a texture's load or query names, and expands `base_clamped`, as WGSL does by itself.";
    LowerInterface "lower-interface" "Makes a flat kernel's handles constants, its open arrays variables, and its inputs and outputs elements.";
    DeferDiscards "defer-discards" "Makes a discarded fragment run on without writing, where SPIR-V can only end its thread; pointers must be resolved.";
    KeepDeclared "keep-declared" "Puts the bindings that a shader language declared where the source has them, and makes roots of inputs and outputs; pointers must be resolved.";
    Tidy "tidy" "Folds, numbers values and removes dead code, and keeps a legal body legal.";
    ShareDoubles "share-doubles" "Sends f64 arithmetic that is to be emulated through one copy of each opcode; pointers must be resolved, and the body tidy.";
    LegalizeNumbers "legalize-numbers" "Rewrites the types and opcodes that the device lacks; pointers must be resolved, and the body tidy.";
    DropFences "drop-fences" "Removes the fences that order nothing and refuses the rest, since WGSL has none; pointers must be resolved.";
    SpreadAddresses "spread-addresses" "Hides that a load's device address is uniform, from a driver that would then load even where no lane runs; pointers must be resolved.";
    ClampIndexes "clamp-indexes" "Brings constant indexes within their roots, as validators demand even of code that never runs.";
    LayOutUniforms "lay-out-uniforms" "Gives each parameter that the finished code reads its place in the uniform block.";
    ScaleDivisions "scale-divisions" "Scales the operands of each division whose divisor may be beyond a shader's range; numbers must be legal.";
    DivideByConstants "divide-by-constants" "Makes a corrected product of each `f32` division by a constant; the device must round to nearest.";
    FuseProducts "fuse-products" "Makes an `fma` of each sum with a product where both have the `contract` flag.";
    GuardFloats "guard-floats" "Hides each float operand that a driver could simplify; uniforms must be laid out, and no folding may follow.";
    JoinLanes "join-lanes" "For WGSL, puts float arithmetic on vectors where that is less code, and finds dot products.";
    CheckLimits "check-limits" "Reports a kernel that needs more buffers or shared memory than the device has; pointers must be resolved.";
    LoopExits "loop-exits" "Lets every block reach a `return`, and removes the edges that are promised never to be taken.";
    FitSubgroups "fit-subgroups" "Makes subgroups of the size that a kernel assumes, from segments of the device's or from shared memory; every block must reach a `return`.";
    WidenBarriers "widen-barriers" "Makes the whole workgroup meet at each subgroup barrier, since WGSL has no other; every block must reach a `return`.";
    SeparateLatches "separate-latches" "Gives each loop with a convergent operation one back edge.";
    UniformBarriers "uniform-barriers" "Makes all threads meet each barrier together, provably for WGSL; every block must reach a `return`.";
    NumberThreads "number-threads" "Takes the positions of a kernel's threads from their subgroups and lanes; barriers must be uniform.";
    Structure "structure" "Nests the blocks as `if`, `switch` and `loop` statements; it requires no parameters, and that every block reach a `return`.";
    Translate "translate" "Checks that a structured kernel is in its target's form, and adds it to the module that is being written.";
    WriteSpirv "write-spirv" "Assembles the translated kernels as SPIR-V.";
    WriteMsl "write-msl" "Has naga validate the translated kernels and write them as MSL.";
    WriteWgsl "write-wgsl" "Chooses the names of the translated kernels, and writes them as WGSL.";

    // The text form.
    WriteWir "write-wir" "Prints the module in the text form.";
}
