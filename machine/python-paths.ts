import { delimiter, dirname } from "node:path";
import type { Env } from "../platform/git/git.ts";
import { storedFile } from "./stored-file.ts";

// `pip install -e .` writes the workspace's path into the environment: in a .pth file, or in a finder of setuptools.
// Python imports sitecustomize after it has read those, so that module can point them at the checkout.

const SITECUSTOMIZE = `import os, sys


def _point_at_checkout():
    workspace, checkout = os.environ.get("PFC_WORKSPACE"), os.environ.get("PFC_CHECKOUT")
    installed = [os.path.realpath(one) + "/" for one in (sys.prefix, getattr(sys, "base_prefix", sys.prefix))]

    def moved(path):
        real = os.path.realpath(path) + "/"
        if not real.startswith(workspace + "/") or "/site-packages/" in real or real.startswith(tuple(installed)):
            return path
        return checkout + real[len(workspace) : -1]

    if not workspace or not checkout:
        return
    sys.path[:] = [moved(path) if os.path.isabs(path) else path for path in sys.path]
    for name, finder in list(sys.modules.items()):
        if name.startswith("__editable__"):
            for package, path in list(getattr(finder, "MAPPING", {}).items()):
                finder.MAPPING[package] = moved(path)
            for paths in getattr(finder, "NAMESPACES", {}).values():
                paths[:] = map(moved, paths)


_point_at_checkout()

# The environment may have a sitecustomize of its own.
sys.path[:] = [path for path in sys.path if path != os.path.dirname(__file__)]
_this = sys.modules.pop("sitecustomize")
try:
    import sitecustomize
except ImportError:
    sys.modules["sitecustomize"] = _this
`;

/** The folder that `pythonEnv` puts on Python's path. */
export function pythonFolder(workerDir: string): string {
  return dirname(storedFile(workerDir, "sitecustomize.py", SITECUSTOMIZE));
}

/** Makes every Python import from `checkout` what it would import from `workspace`. */
export function pythonEnv(workerDir: string, workspace: string, checkout: string, { PYTHONPATH }: Env): Env {
  return {
    PYTHONPATH: [pythonFolder(workerDir), PYTHONPATH].filter(Boolean).join(delimiter),
    PFC_WORKSPACE: workspace,
    PFC_CHECKOUT: checkout,
  };
}
