import type { Db, Order } from '@/db'

type Account = { email: string; refunded: number; onOrder: number }

/** The most that the agent may refund to one customer. */
export const REFUND_LIMIT_CENTS = 5000

/** The guard between the agent and the shop. Each check throws a reason that the agent can read. */
export function policyFor(db: Db, customer: string) {
  const orderOf = db.prepare('SELECT * FROM orders WHERE id = ? AND customer = ?')
  const accountOf = db.prepare(`SELECT email,
    (SELECT total(r.cents) FROM refunds r JOIN orders o ON o.id = r.order_id WHERE o.customer = c.id) AS refunded,
    (SELECT total(cents) FROM refunds WHERE order_id = ?) AS onOrder FROM customers c WHERE c.id = ?`)
  const account = (order = '') => accountOf.get(order, customer) as Account
  return {
    ownOrder(id: string): Order {
      const order = orderOf.get(id, customer) as Order | undefined
      if (!order) throw new Error('There is no such order on this account.')
      return order
    },
    checkRefund(order: Order, cents: number): void {
      if (order.status !== 'delivered') throw new Error('Only a delivered order can be refunded.')
      const { refunded, onOrder } = account(order.id)
      if (onOrder + cents > order.cents) throw new Error('That is more than was paid.')
      if (refunded + cents > REFUND_LIMIT_CENTS)
        throw new Error(`Refunds over ${REFUND_LIMIT_CENTS} cents in all need a person.`)
    },
    checkRecipients(addresses: string[]): void {
      const own = account().email
      if (addresses.some((address) => address !== own)) throw new Error('Mail can only go to the customer.')
    },
  }
}
