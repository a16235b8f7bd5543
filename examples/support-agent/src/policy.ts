import type { Db, Order } from '@/db'

/** The most that the agent may refund to one customer. */
export const REFUND_LIMIT_CENTS = 5000

/** The guard between the agent and the shop. Each check throws a reason that the agent can read. */
export function policyFor(db: Db, customer: string) {
  const first = <Row>(sql: string, ...values: unknown[]) =>
    db.prepare(sql).all(...values)[0] as Row | undefined
  const refunded = (column: string, value: string) =>
    first<{ total: number }>(
      `SELECT coalesce(sum(r.cents), 0) AS total FROM refunds r JOIN orders o ON o.id = r.order_id WHERE ${column} = ?`,
      value,
    )?.total ?? 0
  return {
    ownOrder(id: string): Order {
      const order = first<Order>('SELECT * FROM orders WHERE id = ? AND customer = ?', id, customer)
      if (!order) throw new Error('There is no such order on this account.')
      return order
    },
    checkRefund(order: Order, cents: number): void {
      if (order.status !== 'delivered') throw new Error('Only a delivered order can be refunded.')
      if (refunded('o.id', order.id) + cents > order.cents) throw new Error('That is more than was paid.')
      if (refunded('o.customer', customer) + cents > REFUND_LIMIT_CENTS)
        throw new Error(`Refunds over ${REFUND_LIMIT_CENTS} cents in all need a person.`)
    },
    checkRecipients(addresses: string[]): void {
      const own = first<{ email: string }>('SELECT email FROM customers WHERE id = ?', customer)?.email
      if (addresses.some((address) => address !== own)) throw new Error('Mail can only go to the customer.')
    },
  }
}
