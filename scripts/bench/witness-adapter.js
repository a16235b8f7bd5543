import { createAdapter, REFERENCE_CRM, serve } from '../../dist/adapter.js'
import { CREDENTIALS } from '../../tests/support/served.js'
import { backendOn, connect } from './witness-backend.js'

const [location, mode] = process.argv.slice(2)
const backend = backendOn(await connect(location), mode === 'stray')
const { url } = await serve(createAdapter({ ...REFERENCE_CRM, ...CREDENTIALS, backend }), { port: 0 })
console.log(url)
