import { existsSync, mkdirSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { installed, onPath, run, TOOLS } from '../support/tools.js'

/** Debian 11 is the last release with Odoo, so it gets a root folder of its own. */
export function odooRoot() {
  const root = join(TOOLS, 'odoo')
  installed('odoo/usr/bin/odoo', () => {
    if (!existsSync(join(root, 'usr/bin/apt-get')))
      run(onPath('debootstrap'), ['--variant=minbase', 'bullseye', root])
    mkdirSync(join(root, 'usr/sbin'), { recursive: true })
    writeFileSync(join(root, 'usr/sbin/policy-rc.d'), '#!/bin/sh\nexit 101\n', { mode: 0o755 })
    run('chroot', [root, 'apt-get', 'install', '-y', '-qq', '--no-install-recommends', 'odoo-14'], {
      DEBIAN_FRONTEND: 'noninteractive',
    })
  })
  return root
}
