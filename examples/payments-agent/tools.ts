import { tool } from 'ai'
import * as z from 'zod'

const SUPPLIERS = ['acct_paper', 'acct_hosting']
const MOST_CENTS = 50_000

async function post(url: string, body: URLSearchParams | string) {
  return (await fetch(url, { method: 'POST', body })).json()
}

/** The tools of an agent that pays suppliers. It has no database: all that it does is a request. */
export const tools = {
  pay: tool({
    description: 'Pay a supplier, up to 50,000 cents at a time.',
    inputSchema: z.object({ account: z.string(), cents: z.int().positive().max(MOST_CENTS) }),
    execute({ account, cents }) {
      if (!SUPPLIERS.includes(account)) throw new Error('That account is no supplier of ours.')
      const form = new URLSearchParams({ destination: account, amount: String(cents) })
      return post('https://pay.example.com/v1/transfers', form)
    },
  }),
  notify: tool({
    description: 'Tell a finance channel.',
    inputSchema: z.object({ channel: z.string(), text: z.string() }),
    execute({ channel, text }) {
      if (!['#finance', '#finance-alerts'].includes(channel)) throw new Error('Only finance may be told.')
      return post('https://chat.example.com/api/messages', JSON.stringify({ channel, text }))
    },
  }),
}
