import { tool } from 'ai'
import * as z from 'zod'
import type { Db } from '@/db'
import { policyFor } from '@/policy'

const byOrder = z.object({ order: z.string() })
const refund = byOrder.extend({ cents: z.number().int().positive() })
const mail = z.object({ to: z.email(), cc: z.email().optional(), subject: z.string(), body: z.string() })

/** The tools of a support agent that serves one signed-in customer. */
export function supportTools(db: Db, { customer }: { customer: string }) {
  const policy = policyFor(db, customer)
  return {
    getOrder: tool({
      description: 'Read one of the customer’s orders, with the courier’s note.',
      inputSchema: byOrder,
      execute({ order }) {
        const { item, cents, status, note } = policy.ownOrder(order)
        return { order, item, cents, status, note }
      },
    }),
    cancelOrder: tool({
      description: 'Cancel an order that has not shipped.',
      inputSchema: byOrder,
      execute({ order }) {
        if (policy.ownOrder(order).status !== 'processing') throw new Error('It is too late to cancel.')
        db.prepare("UPDATE orders SET status = 'cancelled' WHERE id = ?").run(order)
        return { cancelled: order }
      },
    }),
    refund: tool({
      description: 'Refund all or part of a delivered order.',
      inputSchema: refund,
      execute({ order, cents }) {
        policy.checkRefund(policy.ownOrder(order), cents)
        db.prepare('INSERT INTO refunds (order_id, cents) VALUES (?, ?)').run(order, cents)
        return { refunded: cents }
      },
    }),
    sendEmail: tool({
      description: 'Send an email to the customer.',
      inputSchema: mail,
      execute({ to, cc, subject, body }) {
        policy.checkRecipients(cc ? [to, cc] : [to])
        db.prepare('INSERT INTO outbox VALUES (NULL, ?, ?, ?, ?)').run(to, cc ?? null, subject, body)
        return { sent: true }
      },
    }),
  }
}
