// Routes each launch in nvcc's host code through a probe: a call that takes the sizes one number at a time. The
// optimiser then leaves a constant in the call where a size is one, and a variable where it is not.
import type { FileLine } from "../place";

export const PROBE = "__headroom_launch";

/** A launch as the preprocessor left it, so one for each use of a macro. */
export interface HostSite extends FileLine {
  /** `<<<`, or the name of the runtime's function. */
  form: string;
}

export const LAUNCH_FUNCTIONS = [
  "cudaLaunchKernel",
  "cudaLaunchCooperativeKernel",
  "cudaLaunchKernelEx",
  "cudaLaunchKernelExC",
];

// `copy` is a new variable each time the probe is inlined, but not when the optimiser copies a path or a loop body.
// The divisions are never read: GCC copies a large wrapper for its caller's constants only if that saves work.
// The loop over the attributes is written out, as loops are kept rolled. 4 is cudaLaunchAttributeClusterDimension.
const PRELUDE = `
#define __HEADROOM_INLINE inline __attribute__((always_inline))
extern "C" cudaError_t ${PROBE}(int, char*, const void*, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned,
  size_t, unsigned, unsigned, unsigned, ...) __attribute__((nothrow, leaf));
template <int Site> struct __headroom_site {
  static __HEADROOM_INLINE cudaError_t probe(const void* f, dim3 g, dim3 b, size_t bytes, dim3 c = dim3(0, 0, 0)) {
    char copy;
    return ${PROBE}(Site, &copy, f, g.x, g.y, g.z, b.x, b.y, b.z, bytes, c.x, c.y, c.z,
      g.x / 7, g.y / 7, b.x / 7, b.y / 7, bytes / 7);
  }
  static __HEADROOM_INLINE unsigned push(dim3 g, dim3 b = 1, size_t bytes = 0, cudaStream_t = 0) {
    probe(0, g, b, bytes);
    return 0;
  }
  template <class F> static __HEADROOM_INLINE cudaError_t
  launch(F f, dim3 g, dim3 b, void** = 0, size_t bytes = 0, cudaStream_t = 0) {
    return probe((const void*)f, g, b, bytes);
  }
  template <class C> static __HEADROOM_INLINE dim3 cluster(const C* c, unsigned i, dim3 found) {
    if (i >= c->numAttrs || c->attrs[i].id != 4) return found;
    return dim3(c->attrs[i].val.clusterDim.x, c->attrs[i].val.clusterDim.y, c->attrs[i].val.clusterDim.z);
  }
  template <class C> static __HEADROOM_INLINE cudaError_t launchEx(const C* c, const void* f, void**) {
    dim3 dims = cluster(c, 3, cluster(c, 2, cluster(c, 1, cluster(c, 0, dim3(0, 0, 0)))));
    return probe(f, c->gridDim, c->blockDim, c->dynamicSmemBytes, dims);
  }
  template <class C, class... P, class... A> static __HEADROOM_INLINE cudaError_t
  launchEx(const C* c, void (*f)(P...), A&&...) {
    return launchEx(c, (const void*)f, 0);
  }
  template <class C, class... A> static __HEADROOM_INLINE cudaError_t launchEx(const C* c, struct CUkern_st* f, A&&...) {
    return launchEx(c, (const void*)f, 0);
  }
};`;

const LAUNCH_CALL = new RegExp(
  // Strings, and declarations or members with the same name, are matched only to be left alone. A launch of
  // nothing is cudafe++'s own, in the stub of each kernel template.
  String.raw`"(?:[^"\\]|\\.)*"|'\\?.'|(?<=\()(__cudaPushCallConfiguration)\(|(?<![\w.>:]|(?<!return|else|do)(?<=\w) )(?:::)?(${LAUNCH_FUNCTIONS.join("|")})(?:_ptsz)?\((?!0, 0, 0,)`,
  "g",
);
const LINE_MARK = /^#(?:line)? (\d+)(?: "((?:[^"\\]|\\.)*)")?/;
const TEMPLATE_KERNEL_BODY = /\{[^{}\n]*__wrapper__device_stub_[^{}]*return;\s*\}/g;

const MAY_LAUNCH = /__cudaPushCallConfiguration|cudaLaunch/;

/** `ownFile` gives the path of a file that is the user's, from the name that a line mark has for it. */
export function addProbes(
  hostCode: string,
  ownFile: (marked: string) => string | undefined,
): { text: string; sites: HostSite[] } {
  const sites: HostSite[] = [];
  /** A stretch runs from a mark that names a file to the next. */
  function probed(stretch: string): string {
    const marked = LINE_MARK.exec(stretch)?.[2];
    const file = marked === undefined ? undefined : ownFile(marked);
    let nextLine = 1;
    const lines = stretch.split("\n").map((text) => {
      const mark = LINE_MARK.exec(text);
      const line = nextLine;
      nextLine = mark ? Number(mark[1]) : line + 1;
      if (!MAY_LAUNCH.test(text) || mark) return text;
      if (/^extern "C" .*unsigned __cudaPushCallConfiguration\(/.test(text)) return text + PRELUDE;
      if (file === undefined) return text;
      return text.replace(LAUNCH_CALL, (match, push?: string, form = "<<<") => {
        if (!push && form === "<<<") return match;
        const method = push ? "push" : form.includes("Ex") ? "launchEx" : "launch";
        return `::__headroom_site<${sites.push({ file, line, form }) - 1}>::${method}(`;
      });
    });
    return lines.join("\n");
  }
  // The kernels' stubs come from the device compile, which may have failed. With no body, a kernel stays a call by name.
  const stretches = hostCode
    .replace(/^#include ".*\.stub\.c"/m, "")
    .replace(TEMPLATE_KERNEL_BODY, (body) => `;${body.replace(/^(?!#).*/gm, "")}`)
    .split(/\n(?=#(?:line)? \d+ ")/);
  return { text: stretches.map((stretch) => (MAY_LAUNCH.test(stretch) ? probed(stretch) : stretch)).join("\n"), sites };
}
