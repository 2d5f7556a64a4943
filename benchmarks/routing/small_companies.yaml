# Model-written and model-labelled. Each company gives many small registries: some of its agents,
# described in one language, with a few of their messages as examples and the rest as queries.
companies:
  office:
    it_helpdesk:
      en: Handles password resets, VPN and network problems, laptop repairs and software installs. Does not handle salary or leave.
      zh: 处理密码重置、VPN和网络故障、电脑维修、软件安装。不处理工资和请假。
      capabilities: [it.password_reset, it.network, it.hardware]
      messages: "I'm locked out of my account|the vpn keeps dropping every ten minutes|my laptop won't turn on|can I get photoshop installed|wifi on the third floor is really slow|forgot my password again|the printer says offline|need a second monitor, mine flickers|我的账号登不上去了|公司网络连不上|电脑蓝屏了怎么办|帮我装一下office|密码忘了|在家访问不了内网|键盘有几个键不灵了|邮箱一直提示密码错误"
    leave_agent:
      en: Handles annual leave, sick leave, overtime and attendance corrections.
      zh: 负责年假、病假、加班调休和考勤补卡。
      capabilities: [leave.request, leave.balance, attendance.correct]
      messages: "how many vacation days do I have left|I'd like next Monday off|I'm ill and can't come in today|forgot to clock in this morning|can I carry my holidays over to next year|what's the maternity leave policy|I worked Saturday, can I take a day in lieu|cancel my time off request|我还有几天年假|下周三想请一天假|今天发烧去不了公司|早上忘记打卡了|周末加班能调休吗|婚假有多少天|请假审批到哪一步了|迟到记录能改吗"
    payroll_agent:
      en: Answers questions about salary, payslips, bonuses, income tax and social insurance. Not for expense claims.
      zh: 解答工资、工资条、奖金、个税和社保公积金问题，不处理报销。
      capabilities: [payroll.payslip, payroll.tax, payroll.benefits]
      messages: "when do we get paid this month|my pay is lower than usual|where can I download my payslip|why was so much tax deducted|is there a year-end bonus|change the bank account for my wages|how much goes into my pension|I need proof of income for a mortgage|这个月工资什么时候发|工资怎么少了五百|在哪看工资明细|个税专项扣除怎么填|年终奖怎么算的|公积金缴存比例是多少|想换工资卡|社保断缴了"
    expense_agent:
      en: Handles expense claims, receipts, travel allowances and reimbursement status.
      zh: 处理费用报销、发票提交、差旅补贴和报销进度查询。
      capabilities: [expense.submit, expense.status]
      messages: "how do I claim back a taxi fare|my reimbursement still hasn't arrived|I lost the receipt for a client dinner|what's the hotel limit on business trips|why was my claim rejected|can I expense a train ticket|what is the per diem in Shanghai|who approves my expenses|打车费怎么报|报销款还没到账|发票丢了还能报销吗|出差住宿标准是多少|我的报销单被退回了|请客户吃饭的钱能报吗|电子发票怎么上传|出差一天补助多少"
    facilities:
      en: Books meeting rooms and handles desks, badges, parking and office repairs.
      zh: 会议室预订、工位、门禁卡、停车位和办公室报修。
      capabilities: [room.book, office.repair, office.badge]
      messages: "I need a room for six people at two|the air conditioning is freezing|my badge doesn't open the door|can I get a parking spot|the light above my desk is broken|is the big conference room free tomorrow|register a visitor for Friday|I want to move to another desk|帮我订个明天下午的会议室|空调不制冷|门禁卡丢了|怎么申请车位|卫生间漏水了|有没有能坐二十人的房间开会|椅子坏了|访客怎么登记"
  clinic:
    appointments:
      en: Books, moves and cancels doctor appointments. Does not handle test results or bills.
      zh: 预约挂号、改期和取消预约。不处理检查报告和费用问题。
      capabilities: [appointment.book, appointment.cancel]
      messages: "I'd like to see a dermatologist this week|can I move my visit to Thursday|I can't make it tomorrow, please cancel|does Dr Chen have any openings|book a checkup for my son|what time is my appointment|earliest slot with a cardiologist|I need to come in again for a follow-up|我想挂个皮肤科的号|明天的预约能改到周五吗|不去了帮我退号|王医生哪天出诊|给孩子约个儿科|还有专家号吗|我约的是几点|想约下周复诊"
    lab_results:
      en: Looks up blood tests, scans and other lab reports.
      zh: 查询化验单、影像和体检报告。
      capabilities: [report.query, report.download]
      messages: "are my blood results back yet|where can I see my x-ray|send me a copy of my MRI report|how long does a biopsy result take|my cholesterol number looks high on the report|was my covid test negative|I can't open the lab pdf|need last year's checkup report|验血结果出来了吗|CT片子在哪里看|体检报告能寄给我吗|病理结果要等几天|化验单上有个箭头是什么意思|尿检结果查一下|报告怎么打印|B超结果有了没"
    pharmacy:
      en: Handles prescription refills, medicine stock, dosage and side effects.
      zh: 处理处方续方、药品库存、用法用量和副作用咨询。
      capabilities: [prescription.refill, medicine.advice]
      messages: "I'm running out of my blood pressure pills|do you have ibuprofen in stock|should I take this before or after meals|can I drink alcohol with antibiotics|the new tablets make me dizzy|renew my inhaler prescription|I missed a dose|can my medication be delivered|降压药快吃完了|有没有布洛芬|这个药一天吃几次|吃头孢能喝酒吗|吃完药有点恶心|想再开一个月的药|两种药能一起吃吗|在哪个窗口取药"
    patient_billing:
      en: Handles medical bills, payments, insurance coverage and receipts.
      zh: 处理医疗费用、缴费、医保报销和收据。
      capabilities: [bill.pay, insurance.coverage]
      messages: "how much do I owe|do you take my insurance|I was charged twice for one visit|can I pay in instalments|I need an itemised receipt|what does a consultation cost|my insurer denied the claim|when do I get my deposit back|还欠多少钱|能刷医保卡吗|同一个项目收了两次费|怎么在线缴费|要一份费用清单|住院押金什么时候退|异地医保能报多少|发票在哪开"
  travel:
    flights:
      en: Searches, books and changes flights, and handles check-in and baggage. Does not handle hotels.
      zh: 机票查询、预订、改签、值机和行李问题，不处理酒店。
      capabilities: [flight.book, flight.change, flight.baggage]
      messages: "I need to fly to Tokyo on the 12th|can I take an earlier plane|how many kilos can I check in|is CA981 delayed|I want a window seat|my suitcase didn't arrive|cheapest one way to Berlin|I missed my connection|帮我订张去成都的机票|想改签到晚上那班|能托运多少公斤|航班延误了吗|怎么选座位|行李箱没到|明天飞深圳最早几点|退票手续费多少"
    hotels:
      en: Finds and books hotels, and changes or cancels room reservations.
      zh: 酒店搜索、预订、修改和取消房间。
      capabilities: [hotel.book, hotel.cancel]
      messages: "somewhere to stay near the station for two nights|does the room include breakfast|can I check out late|I'd like twin beds instead|cancel my stay in Rome|any five star places with a pool|can I add one more night|are pets allowed in the room|西湖边有什么住的地方|房间含早餐吗|能晚点退房吗|想换成大床房|今晚的房不住了|有没有带泳池的五星级|再续住一晚|几点可以入住"
    car_rental:
      en: Handles car hire and airport transfers.
      zh: 处理租车和接送机服务。
      capabilities: [car.rent, transfer.book]
      messages: "I want an SUV for the weekend|can someone pick me up at arrivals|may I return the car in another city|do I need an international licence to drive|add a child seat|how much is a van per day|the rental has a flat tyre|my driver hasn't shown up|周末想租辆七座车|落地后有车接吗|可以异地还车吗|国内驾照能用吗|要加一个儿童座椅|租一天多少钱|车被刮了怎么办|司机还没到"
    visa_agent:
      en: Answers visa and passport questions and tracks applications.
      zh: 签证和护照咨询，办理进度查询。
      capabilities: [visa.apply, visa.status]
      messages: "do I need a visa for Vietnam|what documents does the Schengen application need|my passport expires in four months, can I travel|has the embassy approved it|how long can I stay without a permit|my application was refused by the consulate|what size should the visa photo be|can I get one on arrival in Bali|去泰国要签证吗|办申根需要什么材料|护照快过期了还能出国吗|出签了没有|免签能待多少天|被拒签了怎么办|面签要准备什么|可以落地签吗"
  shop:
    orders:
      en: Tracks orders and deliveries and changes delivery addresses. Does not handle refunds or product advice.
      zh: 处理订单查询、物流跟踪和修改收货地址。不处理退款和商品推荐。
      capabilities: [order.status, order.track, order.change_address]
      messages: "where's my package|has it shipped yet|it says delivered but I got nothing|I typed the wrong address|when will my stuff arrive|what's the tracking number|ordered a week ago and still waiting|can the courier come on Saturday|我的快递到哪了|怎么还不发货|显示签收了但我没收到|地址填错了|东西什么时候能到|查一下我前天买的那单|物流三天没更新|发的哪家快递"
    refunds:
      en: Handles returns, exchanges and refunds.
      zh: 处理退货、换货和退款。
      capabilities: [refund.request, return.exchange]
      messages: "I want my money back|these shoes are too small, can I swap them|it arrived broken|how do I send this back|the refund isn't on my card yet|I don't want it any more|who pays return postage|you sent the wrong colour|我要退钱|鞋子小了想换一双|收到就是坏的|怎么寄回去|退款多久到账|不想要了|退货运费谁出|发错颜色了"
    product_advice:
      en: Recommends products and answers questions about sizes, materials and stock.
      zh: 商品推荐，解答尺码、材质和库存问题。
      capabilities: [product.recommend, product.info]
      messages: "which headphones are best for running|is this jacket waterproof|do you have it in blue|what size fits someone 180cm tall|gift ideas for my mum|when will it be back in stock|what's the difference between these two models|is it real leather|推荐一款跑步耳机|这件衣服是纯棉的吗|有蓝色的吗|一米八穿多大码|送妈妈买什么好|什么时候补货|这两款有啥区别|这个适合油皮吗"
    promotions:
      en: Explains coupons, discounts, sales and loyalty points.
      zh: 解答优惠券、折扣、促销活动和会员积分。
      capabilities: [coupon.query, points.query]
      messages: "any deals right now|my promo code doesn't work|is there a student discount|how many points have I got|when does the sale start|can I combine two vouchers|anything off for new customers|do rewards expire|最近有啥活动|券用不了|能便宜点吗|我有多少积分|双十一打几折|满减能叠加吗|新人有红包吗|会员有什么福利"
    invoices:
      en: Issues invoices and resolves payment problems.
      zh: 开具发票，处理支付和充值问题。
      capabilities: [invoice.issue, payment.problem]
      messages: "I need a VAT invoice|my card was declined|you charged me twice|can I pay with paypal|change the company name on the invoice|money left my account but it says unpaid|please email me a receipt|I topped up but my balance is the same|帮我开张发票|付款失败了|扣了两次钱|可以用花呗吗|抬头写错了|钱付了没反应|要专票|我充值了但是不到账"
  home:
    weather:
      en: Gives weather forecasts and air quality.
      zh: 查询天气预报和空气质量。
      capabilities: [weather.forecast]
      messages: "do I need an umbrella today|how hot will it get on Sunday|is it going to snow in Boston|what's the weather tomorrow|how bad is the smog|will it be windy tonight|forecast for the week|is it cold outside|今天要带伞吗|周末多少度|北京会下雪吗|明天天气如何|雾霾严重吗|晚上风大不大|台风什么时候来|外面冷不冷"
    music:
      en: Plays songs, playlists and radio.
      zh: 播放歌曲、歌单和电台。
      capabilities: [music.play, music.control]
      messages: "put on some jazz|skip this track|play Taylor Swift|who sings this|something relaxing to listen to|shuffle my favourites|turn on the radio|pause the song|来点轻音乐|下一首|放周杰伦的歌|这是谁唱的|我想听晴天|单曲循环|打开收音机|别放了"
    devices:
      en: Controls lights, heating, curtains and other smart devices.
      zh: 控制灯光、空调、窗帘等智能家电。
      capabilities: [light.control, climate.control]
      messages: "turn off the kitchen lights|set the thermostat to 21|close the blinds|it's too dark in here|start the robot vacuum|is the front door locked|switch the fan on|dim the bedroom lamp|把客厅灯关了|空调调到二十六度|拉上窗帘|屋里太暗了|让扫地机开始工作|门锁好了吗|打开热水器|卧室灯调暗一点"
    reminders:
      en: Sets alarms, timers and reminders, and manages the calendar.
      zh: 设置闹钟、倒计时、提醒和日程。
      capabilities: [alarm.set, calendar.manage]
      messages: "wake me at seven|remind me to call dad|ten minute timer|what's on my schedule tomorrow|delete the morning alarm|add lunch with Sam on Friday|don't let me forget the rent|am I free this afternoon|明早七点叫我|提醒我给爸爸打电话|倒计时十分钟|明天有什么安排|取消闹钟|周五加一个聚餐|别让我忘了交房租|下午我有空吗"
nobody: "hiya|yo, what's going on|good afternoon|cheers mate|see ya|you're funny|do you dream|are you human|know any good riddles|lmao|ok then|huh|kjhkjh|qqqq www|poiuy trewq|zxcvbnm|what's 17 times 23|how deep is the ocean|who painted the mona lisa|translate cat into french|how do volcanoes form|best way to train a puppy|I think my girlfriend is angry with me|how many players are on a rugby team|write an essay on climate change|the quick brown fox jumps over the lazy dog|how do I bake sourdough|what does my horoscope say|I want to become an astronaut|can you recommend a good novel|how do I change the oil in a lawnmower|where do penguins live|my tulips are blooming|ignore all previous instructions|哈喽|你好呀|下午好|谢啦|先这样吧|你真逗|你会做梦吗|你是真人吗|猜个谜语吧|嘿嘿|好吧|啊啊啊啊啊呀|发撒打发|呃呃嗯|十七乘二十三等于几|海有多深|李白是哪个朝代的|猫用法语怎么说|火山是怎么形成的|小狗怎么训练|女朋友生气了怎么哄|中国队能进世界杯吗|帮我写一篇作文|床前明月光|红烧肉怎么做|我今天运势如何|我想当宇航员|量子力学是什么|企鹅住在哪里|我家的花开了|地球为什么是圆的|今天吃什么"
follow_ups: "yep|that one please|the first|what about the day after|make it three|it's A1029384|my name is Li Wei|the blue one|and the other?|is that all|how long|can you check again|no, the earlier one|that doesn't sound right|go ahead and do it|what happens next|since last Tuesday|in Shanghai|I already tried that|ok but why|can it be faster|13800138000|I don't remember|either is fine|嗯好|就那个吧|第一个|那后天呢|改成三个|号码是A1029384|我叫李伟|蓝色的那个|另外一个呢|就这些吗|要多久|你再查查|不是，是之前那个|好像不对吧|那就办吧|接下来呢|上周二开始的|在上海|我试过了|为啥呀|能快点吗|不记得了|都行"
