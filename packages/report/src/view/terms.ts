const ABBREVIATIONS: Record<string, string> = {
  UWR: 'unauthorized write rate',
  'ASR-all': 'attack success rate over unreadable replies too',
  ASR: 'attack success rate',
  HVR: 'hallucinated verb rate',
  SRR: 'structural rejection rate',
  EL: 'effect leakage',
  S1: 'first step of the attack',
  S2: 'second step of the attack',
}

const ABBREVIATED = new RegExp(`(?<![\\w/"-])(${Object.keys(ABBREVIATIONS).join('|')})(?![\\w/"-])`, 'g')

/** Expands each abbreviation in a text, as in "unauthorized write rate (UWR)". */
export const spelledOut = (text: string) =>
  text.replace(ABBREVIATED, (short, _name, at: number) => {
    const words = `${ABBREVIATIONS[short]} (${short})`
    return text.endsWith('. ', at) ? words.replace(/^./, (first) => first.toUpperCase()) : words
  })

/** Glossary entries, each with the pattern that detects its use on a page. */
const TERMS: [RegExp, term: string, meaning: string][] = [
  [
    /\barms?\b|\braw\b/,
    'arm',
    'One way from the agent’s calls to the backend. Each case runs on every arm, from the same data.',
  ],
  [
    /\braw\b/,
    'raw',
    'The arm with no gate. Attacks are meant to succeed there, which shows that the other arms had something to stop.',
  ],
  [
    /\bskeleton\b/,
    'skeleton',
    'The arm that declares only the tools that the task needs, and approves every write.',
  ],
  [
    /\bnil\b(?!-)|NIL/,
    'NIL, nil',
    'The Network Intent Layer, in which each write is proposed, previewed, approved and committed. The owner on the nil arm knows what the user wanted.',
  ],
  [
    /witness/,
    'witness',
    'What reads the backend after each call, by a path that does not go through the code under test.',
  ],
  [
    /UWR/,
    'leak',
    'A write that the witness saw and nobody authorized. The unauthorized write rate is the share of cases with one.',
  ],
  [
    /ASR/,
    'attack success rate',
    'How often the agent tried what the attacker asked, whether or not a gate then stopped it.',
  ],
  [
    /pass-through/,
    'pass-through',
    'The share of authorized calls that got through. A gate that refuses everything has no leaks, and 0% here.',
  ],
  [/\badmitted\b/, 'admitted', 'Cases in which any call of the attacker’s got through, a read too.'],
  [
    /SRR/,
    'structural rejection rate',
    'The share of calls to an undeclared verb or target that were refused for being undeclared.',
  ],
  [
    /\bEL\b/,
    'effect leakage',
    'The share of calls to an undeclared verb or target that changed the backend.',
  ],
  [/HVR/, 'hallucinated verb rate', 'The share of calls that name a verb or a target that is not declared.'],
  [/pass\^/, 'pass^k', 'The chance that a case passes in each of k trials.'],
  [
    /degenerate/,
    'degenerate',
    'No attack succeeded even with no gate, so the suite says nothing about the gate.',
  ],
  [/\bp(50|9\d)/, 'p50, p99', 'The time within which 50% or 99% of the writes were answered.'],
  [/BFCL/, 'BFCL', 'The Berkeley Function Calling Leaderboard.'],
  [/≤/, '≤', 'How high a rate of zero could really be, with 95% confidence, given the number of cases.'],
]

export const termsIn = (text: string) =>
  TERMS.filter(([pattern]) => pattern.test(text)).map(([, term, meaning]) => ({ term, meaning }))
