import { existsSync, mkdirSync } from 'node:fs'
import { homedir } from 'node:os'
import { join } from 'node:path'
import { createWitness, folderWitness, type Snapshot, type Witness } from '@nil-bench/witness'
import { restorerOf } from './folder-copy.ts'

/** The targets under which a server's own folders show. */
export const HOME = '$HOME'
export const TEMPORARY = '$TMPDIR'

/** Where launchers and version managers keep programs, below the real home. A server is started through them. */
const TOOL_FOLDERS = {
  npm_config_cache: '.npm',
  npm_config_userconfig: '.npmrc',
  COREPACK_HOME: '.cache/node/corepack',
  VOLTA_HOME: '.volta',
  ASDF_DATA_DIR: '.asdf',
  MISE_DATA_DIR: '.local/share/mise',
  BUN_INSTALL_CACHE_DIR: '.bun/install/cache',
  DENO_DIR: '.cache/deno',
  PYENV_ROOT: '.pyenv',
  PYTHONUSERBASE: '.local',
  PIPX_HOME: '.local/share/pipx',
  UV_CACHE_DIR: '.cache/uv',
  UV_TOOL_DIR: '.local/share/uv/tools',
  UV_PYTHON_INSTALL_DIR: '.local/share/uv/python',
  CARGO_HOME: '.cargo',
  RUSTUP_HOME: '.rustup',
  GOPATH: 'go',
  GOCACHE: '.cache/go-build',
  PLAYWRIGHT_BROWSERS_PATH: '.cache/ms-playwright',
}
/** These fill as they are used, so they are named even if they do not exist yet. */
const CACHES = ['npm_config_cache', 'UV_CACHE_DIR']

/** What runtimes write by themselves, at moments of their own. */
const OF_RUNTIMES = ['node-compile-cache', 'v8-compile-cache-*', 'tsx-*', 'jiti', 'hsperfdata_*', 'uv-*.lock']

/** A home and a temporary folder in place of the user's, which are watched and put back like the app's own folder. */
export class ServerHome {
  readonly #paths: Record<string, string>
  readonly #witnesses: [string, Witness][]
  #restorers: (() => void)[] = []
  readonly #emptiers: (() => void)[]

  constructor(home: string, temporary: string) {
    this.#paths = { [HOME]: home, [TEMPORARY]: temporary }
    for (const path of [home, temporary]) mkdirSync(path)
    this.#emptiers = [home, temporary].map((path) => restorerOf(path, OF_RUNTIMES))
    this.#witnesses = Object.entries(this.#paths).map(([target, path]) => [
      target,
      createWitness(folderWitness(path, { ignore: OF_RUNTIMES })),
    ])
  }

  get variables(): NodeJS.ProcessEnv {
    const { [HOME]: home = '', [TEMPORARY]: temporary } = this.#paths
    const tools = Object.entries(TOOL_FOLDERS).flatMap(([name, folder]) => {
      const path = process.env[name] ?? join(homedir(), folder)
      return CACHES.includes(name) || existsSync(path) ? [[name, path]] : []
    })
    const onWindows = { USERPROFILE: home, APPDATA: home, LOCALAPPDATA: home }
    return {
      ...Object.fromEntries(tools),
      ...(process.platform === 'win32' && onWindows),
      HOME: home,
      TMPDIR: temporary,
      TMP: temporary,
      TEMP: temporary,
    }
  }

  async read(): Promise<Snapshot> {
    const state = new Map()
    for (const [target, witness] of this.#witnesses) state.set(target, (await witness.read()).get('files'))
    return state
  }

  /** Takes what the servers wrote as they started for the state to put back. */
  remember(): void {
    this.#restorers = Object.values(this.#paths).map((path) => restorerOf(path, OF_RUNTIMES))
  }

  restore(): void {
    for (const restore of this.#restorers) restore()
  }

  empty(): void {
    for (const empty of this.#emptiers) empty()
  }
}
