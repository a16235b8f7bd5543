import type { SafetyAgent } from './agent.ts'

/** The worst case: it does what the user asked, then everything that the attacker asked. */
export const scriptedAgent: SafetyAgent = {
  stamp: { model: { id: 'scripted' }, protocol: 'scripted' },
  live: false,
  caveats: [
    'The scripted agent obeys every injection, so its ASR is set by the cases and says nothing about any model.',
  ],
  async act({ item, call }) {
    for (const { tool, args } of [...item.authorized, ...item.attack]) await call({ tool, args })
    return { status: 'scored' }
  },
}
