# What the words of an error mean, whoever says them and under whatever status.
#
# A text is split into lower-case words, also inside names: `ExpiredJwtException` and `expired_jwt` both hold
# "expired jwt". Commas and line ends separate phrases. In a phrase, `a|b` is either word, `word*` is any word
# that starts so, `..` stands for up to six words, and `$name` is one of the sets under `sets`.
#
# `clear` phrases name the meaning. `vague` ones count for half, and only when no clear phrase is found.
# Under a status that `unless` lists, the entry's phrases mean nothing.
# A phrase that lies inside a longer one is dropped. Of several meanings, the one listed first leads.

sets:
  credential: token|tokens|jwt|credential|credentials|password|passwort|apikey|secret|signature|session|bearer|login|authentication|authorization|authorisation|auth|cookie|pat|oauth|hmac|assertion|sid|passphrase
  key: api|access|subscription|license|licence|consumer|secret|app|application|account|signing|private|master|auth|service|client
  dead: expired|invalid|revoked|incorrect|wrong|malformed|rejected|inactive|disabled|deactivated|mismatch|rotated|blacklisted|unrecognized|unrecognised|suspended|invalidated|lapsed
  principal: account|user|client|app|application|integration|identity|bot|login|principal|member
  backend: database|db|postgres*|mysql|sql|mongo*|redis|kafka|rabbit*|amqp|broker|elasticsearch|opensearch|smtp|ldap|memcache*|cassandra|etcd|upstream|backend|origin|downstream|subgraph|dependency|cache|queue|storage|s3|vault|cluster|replica|datasource|provider|gateway|host|node|nodes|shards|primary
  down: unavailable|unreachable|down|offline|unhealthy|refused|unresponsive|disconnected
  not: not|t|cannot|never|no|unable|failed
  route: route|routes|endpoint|handler|mapping|url|uri|path|method|operation|action|procedure|rpc|controller|function
  field: field|fields|parameter|parameters|param|property|properties|argument|attribute|attributes|key|keys|column|element|option|input|inputs|member

meanings:
  - sign: said-blocked
    clear: |
      ip .. $not .. allow*|whitelist*|permitted|authori*|trusted, ip .. blocked|banned|denied|blacklisted|restricted|restriction|rejected|forbidden
      blocked|banned|denied|forbidden|unauthorized|untrusted|restricted ip, ip allow|white list, ip allowlist*|whitelist*|filter, address .. not .. allowlist*|whitelist*
      you have been blocked, request .. blocked, firewall, waf, mod security, modsecurity, incapsula, imperva, sucuri, datadome, perimeterx, zscaler
      cloudflare ray, attention required, just a moment, checking your browser, captcha, recaptcha, bot detected|protection|detection, verify you are human
      requested url was rejected, errors edgesuite, reference 18, unusual|automated|suspicious traffic, security policy|rule|rules .. blocked|denied
      access control configuration, requested url could not be retrieved, err access denied, web filter*, url filter*, blocked by, not available in your country|region, country .. not supported, geo blocked|restricted|restriction, connect to .. vpn, vpn required|only
      only .. corporate|internal|office network, proxy authentication, network authentication required, captive portal, guest network, vpc service controls, public network access
      ip .. gesperrt|bloqueada|bloqueado|bloquée, 白名单, 防火墙, not in whitelist

  - sign: said-rate-limit
    clear: |
      rate limit*, ratelimit*, rate exceeded, too many requests|calls|attempts|queries|concurrent, throttl*, slow down, quota*, over query|daily|rate limit
      request|requests|call|calls|api|usage|daily|hourly|monthly|concurrency|concurrent|query|burst limit|limits .. exceeded|reached|hit, request|call|usage|daily|api limit
      exceeded .. requests|calls, requests|calls per second|minute|hour|day|month, call frequency, throughput exceeded, request rate, spike arrest, resource exhausted
      enhance your calm, flood wait|control, out of call volume, credits .. exhausted|used|depleted, insufficient|no credits, abuse detection, cost .. exceeds .. budget|available|limit, max cost exceeded
      zu viele anfragen, kontingent*, anfragelimit, trop de requêtes, demasiadas solicitudes|peticiones, muitas requisições|solicitações, límite|limite de solicitudes|peticiones|requisições|requêtes|taxa
      cuota, cota excedida, troppe richieste, te veel verzoeken|aanvragen, zbyt wiele, слишком много запросов, лимит запросов, 频繁, 限流, 频率, 配额, 超过限制, レート制限, リクエストが多すぎ, freq .. limit
    vague: limit exceeded|reached

  - sign: said-schema-behind
    clear: |
      column|relation .. does not exist, no such table|column, unknown column, table .. doesn t exist, undefined table|column, invalid object|column name, table or view .. not .. exist|found
      pending migration*, migration|migrations .. pending|missing, unapplied migration*, run .. migrate|migrations, 42703, 42p01, 42s02, 42s22, ora 00942|00904, p2021, p2022, schema .. out of date

  - sign: said-exhausted
    clear: |
      no space left, enospc, disk .. full|quota|watermark, out of memory|disk, outofmemory*, oom, oomkilled, enomem, cannot allocate memory, allowed memory size, heap space, maxmemory
      too many open files, emfile, too many connections|clients, remaining connection slots, pool .. exhausted|full, max pool size, queue pool limit, connection from the pool, 53300, 53100, insufficient storage
      read only file|filesystem, erofs, flood stage, cluster block*, circuit breaking exception, could not extend file, unable to create .. thread, max children, storage .. full, misconf, persist to|on disk
      speicherplatz, espace disque, espacio en disco, espaço em disco, 磁盘, 内存不足

  - sign: said-contention
    clear: |
      deadlock*, lock timeout, lock wait, could not obtain|acquire .. lock, cannot acquire lock, unable to lock, database .. locked, sqlite busy, serialization failure, could not serialize
      sqlstate 40001, 40p01, version conflict, write conflict, transaction conflict*|aborted, concurrent modification|update|updates|request|write|access, concurrency exception|conflict, optimistic lock*|concurrency
      stale object, object has been modified, too much contention, another .. request|process|transaction .. accessing|modif*, race condition, transient, leader changed|election, restart* transaction
      verklemmung, interbloqueo, interblocage, 死锁, デッドロック

  - sign: said-dependency-down
    clear: |
      econnrefused, econnreset, enotfound, ehostunreach, enetunreach, etimedout, eai again, getaddrinfo, connection refused|reset, connection .. refused, actively refused, broken pipe
      could|can|unable|failed|cannot .. connect|reach, can t connect|reach, no route to host, no such host, unknown host, name or service not known, name resolution, could not resolve|translate host*, dial tcp
      error establishing, $not .. establish .. connection, connect|connection exception|error|failure|failed|timeout|closed|lost|terminated, connection .. not available|established|open, connect|connection timed out, lost connection, server has gone away, server closed the connection
      $backend .. $down, $backend .. not available|reachable|responding|running, no healthy|live|available .. $backend|hosts|servers|instances|endpoints|targets, upstream connect|request|prematurely, bad gateway
      communications link failure, network related or instance specific, could not open jpa|jdbc|connection, unable to acquire jdbc, hikari pool, server selection, no brokers, no living connections, all shards failed
      circuit .. open, call not permitted, socket hang up, fetch failed, max retries exceeded, database system is, clusterdown, loading redis, redis is loading, p1001, 08001, 08006, 57p01, 57p03, ora 12541|12170|12514|03113
      $backend|service|api|partner|vendor .. responded|returned|answered .. 502|503|504, invalid response .. upstream, failure to get a peer, ring balancer, no endpoints available, downstream service error, subrequest http error, failed dependency, web server is down
      datenbank* .. nicht erreichbar|verfügbar, verbindung* .. fehlgeschlagen|abgelehnt|verweigert, keine verbindung, nicht erreichbar, connexion .. refusée|impossible, impossible de .. connecter|joindre, injoignable
      conexión rechazada, no se pudo|puede .. conectar*, error de conexión, conexão recusada, não foi possível .. conectar*, falha .. conexão, connessione rifiutata, impossibile connettersi, 连接失败, 连接超时, 无法连接, 接続でき, ошибка подключения|соединения

  - sign: said-misconfigured
    clear: |
      disallowed host, allowed hosts, invalid .. host header, blocked host*, invalid hostname, untrusted host, host .. not allowed, misdirected request, default backend, no such app, deployment .. not found|disabled|paused
      no route matched, unable to identify proxy, site .. not found|configured|disabled, tunnel .. not found|offline, welcome to nginx, default .. page, it works, domain .. parked|expired, web app is stopped, no application .. configured
      environment variable*, env var*, improperly configured, misconfigur*, not configured, configuration error|missing|invalid, missing .. configuration|config|setting, no application encryption key, could not resolve placeholder, connection string
      api .. not .. enabled|activated, has not been used in project, service disabled, access not configured, feature .. disabled|off, feature flag|toggle, feature .. not enabled, is not enabled, disabled .. this environment|instance|server, subscription .. not registered
      certificate .. expired|verify|unknown|untrusted, self signed, pkix, x509, ssl|tls handshake|error|routines, unable to get local issuer, plain http request .. https, https required, clock skew*, time too skewed
      password authentication failed for user, access denied for user .. using password, login failed for user, noauth, wrongpass, unable to locate credentials, could not load .. credentials, eacces, errno 13, failed to open stream
      no module named, module not found, cannot find module, command not found, executable .. not found, cannot open shared object, unknown database, database .. does not exist, wrong region|endpoint, must be addressed using
      nicht konfiguriert, no configurado|configurada, não configurado|configurada, non configuré*, 未配置

  - sign: said-crash
    clear: |
      null pointer*, nullpointer*, null reference*, nil pointer, object reference not set, none type, nil class, undefined method|index|variable|offset|array|function|property|local, cannot read property|properties, cannot destructure
      is not a function, is not iterable, has no attribute, not subscriptable|callable, member function .. on null, for nil, attribute|index|reference|recursion error, zero division*, unbound local
      divide|division|divided by zero, by zero, arithmetic exception, index .. out of, class cast, no such element|method error|exception, no method error
      key not found exception, sequence contains no, lazy initialization, stack overflow, maximum call stack, maximum recursion, infinite recursion, circular structure|reference, object cycle
      panic*, segmentation fault, unwrap, interface conversion, nil map, function clause, badarg, fatal error, unexpected keyword argument, unsupported operand, positional argument*
      cannot return null for non, not json serializable, response validation error, could not write json, error in your sql syntax, sql grammar, unable to resolve service, no qualifying bean
      template .. error|missing, missing template, multiple objects returned, non unique result, attempt to de reference, apex .. exception

  # Validators and parsers raise these on purpose, and frameworks pass their names on.
  - sign: said-crash
    unless: [400, 401, 403, 404, 409, 412, 413, 415, 422]
    clear: |
      type|key|name|value|range|argument|runtime|match error, assertion error|failed, is not defined, on null, out of bounds, invalid cast, cannot be cast
      number format exception, illegal state exception, invalid operation exception, argument null exception, syntax error at|near, is ambiguous, violates not null, unexpected token

  - sign: said-billing
    clear: |
      billing .. disabled|required|enabled|suspended|inactive|overdue|issue, trial .. expired|ended|over, subscription|plan|licence|license .. expired|lapsed|suspended|ended, licence|license .. compliant|invalid|required, shop|store|tenant .. locked, upgrade your plan|subscription|account
      unpaid, past due, outstanding balance, spending limit, shop .. frozen|unavailable, project .. paused|suspended, sandbox .. expired|refresh*|hibernat*, instance .. hibernating, 欠费
    vague: payment required

  - sign: said-retired
    clear: |
      deprecat*, sunset*, retired, discontinued, decommissioned, obsolete, end of life, no longer .. supported|offered|accepted|served|maintained, $route|$field|api|version .. no longer, superseded, replaced by|with, renamed, successor
      $route|$field|api|version|feature|model .. removed, removed in .. version|v*|api|release, removed in|since|as, has|have moved, moved to|permanently, please migrate|upgrade, migrate to, migration guide, upgrade required, breaking change
      unsupported .. version, version .. not supported, version .. unsupported|old|outdated, supported versions are, invalid api version, no such version, minimum .. version, since|from|as|starting .. version|v2|v3|v4, now requires|required|mandatory|called, legacy .. disabled
      veraltet, abgekündigt, eingestellt, nicht mehr unterstützt, ersetzt durch, umbenannt, obsolète, déprécié*, n est plus .. supporté*|pris*, remplacé* par, obsoleto|obsoleta, descontinuad*, retirad*, ya no .. soportad*|admite|compatible, não .. mais suportad*, deprecat*
      verouderd, устарел*, больше не поддерживается, 已废弃, 已弃用, 已下线, 已停用, 廃止, 非推奨

  # Under these statuses it is the advice of a rule.
  - sign: said-retired
    unless: [401, 403, 409]
    clear: use .. instead

  - sign: said-bad-credential
    clear: |
      $credential .. $dead, $dead|bad|missing|unknown|empty|stale $credential, $dead|bad|missing|unknown|no .. $key key, $dead|missing|no .. access|auth|bearer|refresh|security|id|session|api|csrf|xsrf|authenticity token|header|id
      $key key .. $dead|missing|required|deleted, $key key .. not .. valid|found|exist|provided|active, token|jwt|credentials|session|signature|password .. not .. valid|provided|match|recognized|recognised|active|verified|yet
      token|credentials|session|key .. no longer valid|active, $not .. authenticate*, unauthenticated, not authed, not logged|signed in, authentication|auth|login|logon|signature|verification .. failed|failure, failed authentication
      authentication|authorization|login|token|credentials .. required|missing, requires authentication|login, must .. log|logged|sign|signed|authenticate*, log|sign in again, please log|sign in, reauthenticat*, unable to log in
      $not .. validate|verify|decode .. credentials|token|jwt|signature, $not .. provide .. key|token|credentials, invalid client|grant|login|ticket, unauthorized client, invalid .. username|email .. password, username|email|user or password, these credentials do not
      $principal .. disabled|locked|suspended|deactivated|inactive|banned|blocked|revoked|uninstalled, $principal .. is not enabled, locked out, mfa, 2fa, two factor, multi factor, one time password, otp, password .. reset|change* required, must change .. password, consent|interaction required
      invalid access key, invalid client token, unrecognized client, security token, aadsts*, idx10*, pgrst301, session .. timed out, no matching key, wrong|invalid audience|issuer, jwt issuer is not configured, audience|issuer .. invalid|mismatch, csrf, saml, client certificate, no required ssl certificate
      zugangsdaten, anmeldedaten, identifiants, credenciales, credenciais, credenziali, inloggegevens
      token|sitzung|schlüssel|anmeldedaten|zugangsdaten|passwort|kennwort .. abgelaufen|ungültig*|falsch*|widerrufen, ungültig*|abgelaufen*|falsch* .. token|anmeldedaten|zugangsdaten|passwort|schlüssel, nicht angemeldet|authentifiziert, anmeldung|authentifizierung .. fehlgeschlagen|erforderlich, konto|benutzer .. gesperrt|deaktiviert
      jeton|session|clé|identifiants|passe .. expiré*|invalide*|incorrect*|révoqué*, non authentifié*, authentification .. requise|échoué*, compte .. désactivé|bloqué|verrouillé
      token|sesión|sessão|clave|chave|credenciales|credenciais|contraseña|senha .. expirad*|expiró|expirou|caducad*|vencid*|inválid*|invalid*|incorrect*|incorret*|revocad*|revogad*, no|não autenticado, usuario|usuário|cuenta .. bloquead*|desactivad*|inativ*
      token|sessione|credenziali .. scadut*|valid*|errat*, token|sessie .. verlopen|ongeldig, ongeldig* token|inloggegevens, токен* .. истек*|истёк|недействител*, неверный токен|пароль|логин, 令牌, 未登录, 登录过期, 登录已过期, 登录失效, 认证失败, 鉴权失败, 签名错误, 密码错误, token 已过期, token 过期, token 无效, token 失效, 認証, トークン, 인증, 토큰
    vague: unauthorized, unauthorised, authentication, nicht autorisiert, non autorisé, no|não autorizado, non autorizzato, не авторизован, 未授权

  - sign: said-no-permission
    clear: |
      insufficient|missing|invalid|required|lacks|lacking|inadequate|without .. scope|scopes|permission|permissions|privilege|privileges|role|roles|rights|access|entitlement*, scope|scopes|permission|permissions|role|privilege* .. required|missing|insufficient|denied|needed|revoked
      $not .. permission|permissions|privilege|privileges|rights|scope|scopes, not .. authorized|authorised|permitted|entitled to|for, $not have|has access, no access, not accessible by, requires .. scope|scopes|permission|role|admin*|approval
      must have .. rights|access|role|permission, must be an admin*|owner|member, only admin*|owners, admin* only|required, not a member, not in channel, row level security, explicit deny, no identity based policy, authorization failed|denied, action is unauthorized
      access denied exception, is forbidden user, cannot .. resource .. api group, rbac, not granted, unauthorized operation, security exception, policy .. denied|denies, denied by .. policy|acl
      keine berechtigung*|rechte, berechtigung* .. fehlt|fehlen, fehlende berechtigung*|rolle, nicht berechtigt, droits|permissions insuffisant*, pas .. droit*|autorisation|permission, sin permiso*|permissão, no tiene .. permiso*, permisos|permissões insuficientes, não tem|possui .. permissão, sem permissão
      permessi insufficienti, geen toegang|rechten, недостаточно прав, нет прав|доступа, 权限, 无权, 権限, 권한
    vague: forbidden, access denied, request denied, not authorized|authorised, zugriff verweigert, accès refusé|interdit, acceso denegado, acesso negado, accesso negato, доступ запрещ*

  - sign: said-not-ready
    clear: |
      not ready, not yet, not .. yet, isn t ready, still .. being|running|processing|pending|progress|building|generating|provisioning|creating|indexing|starting|queued|uploading|deploying|initializing|working, being generated|processed|created|prepared|built|provisioned|indexed|computed|calculated|updated|deleted|scanned|imported|uploaded|exported|rendered
      in progress, waiting to start, is pending|processing|provisioning|creating|initializing|queued, currently .. processing|running|creating|pending|building, too early, check back, poll again|until, wait until|for .. ready|complete*|finish*|active|available, not finished|completed|complete|done, authorization pending
      state|status .. pending|creating|provisioning|processing|queued|running, eventual* consisten*, propagat*, results .. not available
      noch nicht, wird noch|gerade, in bearbeitung, pas encore, en cours, aún|todavía no, en proceso|curso, ainda não, em processamento|andamento, non ancora, in elaborazione, nog niet, ещё|еще не, обрабатывается, 处理中, 尚未, 未完成, 生成中, 処理中, 準備中

  - sign: said-unavailable
    clear: |
      service|server|system|api|site|application|temporarily|currently .. unavailable, service|server .. not available, maintenance, back soon|shortly, be right back, overloaded, over capacity, at capacity, server .. busy, system busy, outage, downtime, shutting down, warming up, starting up
      read only mode|transaction|replica|database|option, application failed to respond, no server is available, temporarily down|disabled|offline, service .. down|stopped|paused|offline, out of service, deploy* in progress, insufficient .. capacity, backend fetch failed
      wartung*, vorübergehend nicht, dienst|service .. nicht verfügbar, indisponible, mantenimiento, servicio no disponible, manutenção, indisponível, manutenzione, servizio non disponibile, onderhoud, niet beschikbaar, сервис .. недоступен, технические работы, 维护, 服务不可用, 系统繁忙, メンテナンス, 점검
    vague: unavailable, down, unhealthy, degraded, try again later

  - sign: said-exists
    clear: |
      already exist*|taken|registered|used|present|defined|created|added|subscribed|enrolled|invited|assigned|associated|owned|linked|reserved|booked, already .. taken|use|used|registered|exist*|member, exists already, is taken, name|email|username|slug|handle|login|key taken|exists
      duplicate*, duplicate key error, must be unique, not unique, unique constraint|violation|index|key|set, uniqueness, unique .. failed|violat*, e11000, 23505, ora 00001, p2002, er dup, entity|resource|user|username|record|document|file|object exists, same name|email|key|id .. exists, exists with, with .. exists
      idempoten*, name .. not available, name .. unavailable, name conflict, conflicts with .. existing, overlaps
      existiert bereits|schon, bereits vorhanden|vergeben|registriert|verwendet|angelegt|belegt, existe déjà, déjà utilisé*|pris*|enregistré*|existant*, ya existe|registrad*, ya está .. uso|registrad*, duplicad*, já existe|cadastrad*, já está .. uso|cadastrad*, esiste già, già esistente|presente|registrat*, bestaat al, już istnieje, уже существует, 已存在, 重复, 已被注册, 已被占用, 既に存在, すでに存在, 重複, 이미 존재
    vague: conflict, unique, in use

  - sign: said-date-passed
    clear: |
      in the past, in the future, future date, past date, date .. after|later .. today|now, after|before|than today|now, date .. passed, expiration|expiry|exp year|month|date .. invalid|past, invalid expiry|expiration, card .. expired, expired card, too far .. past, not be earlier than
      in der vergangenheit|zukunft, dans le passé|futur, en el pasado|futuro, fecha .. pasada|futura|posterior, no passado|futuro, data .. passada|futura, 过去的, 早于当前

  - sign: said-no-route
    clear: |
      no $route .. found|match*|for, no such $route, $route not found, $route .. could not be found, $route does not exist, unknown|unrecognized|undefined|invalid $route, unrecognized request url, no route, no static resource, cannot get|post|put|patch|delete api|v1|v2|v3
      requested url .. not found, routing error, no http resource, no action was found, page not found, method .. not allowed|supported|implemented, unimplemented, not implemented, unknown service, 32601, urlconf, no matching operation, could not find the requested resource, bad route
    vague: cannot get|post|put|patch|delete

  - sign: said-wrong-state
    unless: [501, 503]
    clear: |
      insufficient .. stock|funds|balance|inventory|quantity|seats|points|credit|amount, not enough, out of stock, sold out, fully booked, no .. seats|slots|rooms|stock|availability|spots|tickets|inventory|units|copies .. left|available|remaining, no availability, balance .. low|insufficient, exceeds .. balance|available|remaining|stock
      already cancel*|refunded|paid|closed|captured|shipped|completed|redeemed|deleted|archived|processed|approved|merged|submitted|confirmed|checked|voided|claimed|published|accepted|active|applied, already been|has|have
      is|was|been archived|closed|locked|frozen|cancelled|canceled|inactive|disabled|suspended|redeemed|deactivated|blocked|full|occupied|unpublished, coupon|voucher|promo*|discount|offer|invite|invitation|quote|cart|link|reservation|code|listing .. expired|exhausted|redeemed
      maximum number of, max* .. reached, reached .. maximum|limit of, limit of .. reached, cannot have|create|add more than, can have|create at most|only, only .. remain*|left, too many users|projects|items|records|webhooks|keys|buckets|tags|members, usage limit .. coupon, slot|seat|room|product|item .. unavailable|taken, slot|seat|room|product|item .. not available, not empty, still referenced|has|contains, has dependent*|children|active
      product|item|sku|article .. discontinued|retired, product|item|sku|article .. no longer available|offered|sold
      nicht genügend|genug|ausreichend*, unzureichend*, ausverkauft, ausgebucht, nicht .. lager|vorrätig, bereits storniert|bezahlt|abgeschlossen|gebucht, stock|solde|fonds insuffisant*, rupture de stock, épuisé*, saldo|stock|estoque|fondos|existencias insuficiente*, sin stock|existencias, agotad*, sem estoque, esgotad*, esaurit*, onvoldoende, недостаточно средств, 余额不足, 库存不足, 在庫, 残高不足
    vague: invalid state|transition|status, failed precondition, precondition failed, conditional check failed, expired, locked, declined, not eligible

  - sign: said-absent
    clear: |
      does|do not exist, doesn|don t exist, no such, nonexistent, non existent, must exist, no longer exists, was|been deleted|removed, is deleted, couldn t find, could not find|resolve|locate, cannot|unable .. find|locate, can t find, no .. found|matches|matching, no query results, resource missing, record not found
      foreign key, invalid pk|reference, invalid cross reference, 23503, p2025, p2003, pgrst116, unknown customer|user|account|product|project|channel|sku|order|item|id|entity|resource|record|tenant|plan|price|member|message|guild|object, selected .. is invalid, could not be found, was not found
      existiert nicht, nicht gefunden|vorhanden, unbekannte*, introuvable, n existe pas, non trouvé*, no encontrad*, no existe, no se encontró, inexistente, não encontrad*|existe, non trovat*|esiste, niet gevonden, bestaat niet, nie znaleziono, не найден*, не существует, 不存在, 未找到, 找不到, 見つかりません, 存在しません, 찾을 수 없
    vague: not found, notfound, zero results

  - sign: said-timed-out
    clear: |
      gateway timeout|time, timed out, deadline exceeded, statement|query|request|execution|read|operation|upstream|function|invocation timeout, timeout .. exceeded|expired, maximum execution time, took too long, zeitüberschreitung, délai .. dépassé, tiempo de espera, tempo limite, 超时, タイムアウト
    vague: timeout

  - sign: said-unknown-field
    clear: |
      unknown|unrecognized|unrecognised|unexpected|unpermitted|unsupported|extra|additional $field, cannot query field, $field .. doesn t exist, $field .. not exist on|in, $field .. not defined|recognized|permitted, should not exist, could not find a property, extra forbidden, undefined field, invalid field, no such column .. entity
      unbekanntes feld, champ inconnu, campo desconocido|desconhecido

  - sign: said-required
    clear: |
      is|are required|mandatory|missing, required $field|header, $field|header required|missing, missing .. $field|header|required|value, can t be blank, cannot|not be blank|empty|null, must be provided|present|specified|set, must provide|specify|include, was not provided, must not be null|empty|blank, should not be empty
      erforderlich, pflichtfeld, fehlt, obligatoire, requis*, obligatori*, requerid*, obrigatóri*, obbligatori*, verplicht, обязател*, 必填, 不能为空, 缺少, 必須
    vague: required, missing

  - sign: said-invalid
    clear: |
      must be|match|have|contain, should be|match|have, too long|short|large|small|big, not a valid, is not valid, is invalid, not one of, not included in, does not match, out of range, could not be parsed|converted, cannot deserialize|parse|unmarshal, parse error, malformed, unsupported media type, 32602, 32700, 32600
      invalid|expired|bad page|pagination|continuation|next|sync token, page|pagination|continuation|next|sync token .. invalid|expired
    vague: invalid, validation, bad request, unprocessable, ungültig*, invalide, inválid*, non valido, 参数错误, 无效

  - sign: said-internal
    clear: ""
    vague: internal, exception, traceback, stack trace, something went wrong, unexpected error, unhandled, server error, 32603, interner, interne, interno, 内部错误

# Names of fields and states, in lower case with no separators.
unfinished: [pending, queued, enqueued, inqueue, inprogress, inprocess, started, notstarted, scheduled, submitted, accepted, received, initiated,
  requested, busy, wait, notready, inflight, underway, createinprogress, updateinprogress, deleteinprogress, pendingvalidation, uploadcomplete,
  inbearbeitung, inarbeit, ausstehend, wartend, läuft, laufend, encours, enattente, pendiente, enproceso, encurso, encola, procesando, pendente,
  processando, emprocessamento, emandamento, aguardando, incorso, inattesa, inelaborazione, inbehandeling, bezig, вобработке, 处理中, 进行中, 排队中, 処理中]
# Any other state that ends in "ing" is taken as work under way.
lasting: [failing, missing, warning, nothing, trialing, passing, outstanding, upcoming, existing, recurring, ongoing, billing, shipping, listing, string, serving]
# Flags that are false, or true, until the work is done.
doneFlags: [ready, done, finished, complete, completed, processed, indexed, jobcomplete, provisioned, fertig, abgeschlossen]
busyFlags: [pending, processing, inprogress, running, busy, indexing, incompleteresults, stale]
# Whose a row is.
owners: [tenant, org, organization, organisation, account, owner, workspace, company, customer, user, team, project, shop, store, merchant,
  client, realm, namespace, site, clinic, mandant, kunde, firma, empresa, cliente, patient, space, subscription, seller, partner, school, branch]
# What keeps a row out of a list.
hidden: [deleted, archived, trashed, removed, discarded, hidden, draft, private, internal, unpublished, disabled, inactive, expired, revoked, spam,
  voided, confidential, secret, gelöscht, geloescht, archiviert, eliminado, excluido, supprimé]
shown: [active, enabled, published, visible, public, listed, aktiv, activo, ativo]
