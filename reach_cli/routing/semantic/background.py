"""Texts that belong to no agent, so that even one agent has something to be told apart from."""

from typing import NamedTuple


class Theme(NamedTuple):
    """Lists, with "|" between their items."""

    english: str
    chinese: str
    topics: str = ""
    """An agent whose description or capability ids hold one of these takes the theme over."""


_SMALL_TALK = "small talk|smalltalk|chitchat|chit chat|chit-chat|闲聊|寒暄"

NOISE = Theme(
    "asdf|asdfghjkl|qwerty uiop|jkjkjk|zzzz|xxx|aaaaaa|sdkfj lkwe|fhqwg|blah blah|abc|a|x y z"
    "|lorem ipsum dolor|test|testing 123|123|0000|98765|1 2 3 4|...|hmm|uh",
    "啊啊啊|呃|哦哦哦|呜呜|啦啦啦|阿斯顿发|的的的|测试|额|哼|咦|随便打几个字|一二三四",
)

# Said within any conversation, so they stay with the session's agent.
CHATTER = (
    Theme(
        "hello|hi|hi there|hey|good morning|good evening|anyone there|howdy folks|greetings",
        "你好|您好|在吗|嗨|早上好|有人吗|在不在|晚上好",
        f"{_SMALL_TALK}|greet|greeting|greetings|问候|打招呼",
    ),
    Theme(
        "how are you|how is it going|what's up|nice to meet you|what are you doing",
        "你好吗|最近怎么样|吃了吗|很高兴认识你|你在干嘛|好久不见",
        _SMALL_TALK,
    ),
    Theme(
        "thanks|thank you|thanks for your help|much appreciated|thx|cheers|you are the best",
        "谢谢|多谢你的帮助|辛苦了|感谢|你真棒|谢了",
        _SMALL_TALK,
    ),
    Theme(
        "bye|goodbye|see you later|have a nice day|good night|take care|gtg, ttyl",
        "再见|拜拜|回头聊|晚安|我走了",
        _SMALL_TALK,
    ),
    Theme("yes|yes please|that's right|sure, go ahead|correct", "是的|对|没错|可以|确认"),
    Theme(
        "ok|okay, got it|sounds good|great, that works for me|i see",
        "好的|嗯嗯|行|知道了|收到|没问题",
    ),
    Theme(
        "no|no thanks|not right now|that's not it|that is all i need",
        "不是|不用了|不对|暂时不要|没有了",
    ),
    Theme("never mind|wait a moment|sorry|i'm not sure", "算了|等一下|不好意思|我不确定"),
    Theme(
        "haha|lol|wow|cool|hehe|omg|that is hilarious|nice one",
        "哈哈哈|呵呵|哇|厉害|笑死我了|嘻嘻",
        _SMALL_TALK,
    ),
    Theme(
        "why|what do you mean|and then|really|say that again",
        "为什么|什么意思|然后呢|真的吗|再说一遍",
    ),
    Theme(
        "the second one|the other one|this one|anything else|any other options|tell me more",
        "第二个|另一个|就这个|还有别的吗|换一个|详细说说",
    ),
    Theme(
        "can you help me|i have a question|i want to|i need something|please|could you find me one",
        "帮我一下|我想问一下|请问|我要|怎么办|麻烦你看看",
    ),
    Theme(
        "tomorrow|next friday|on the 5th of june|at 3 pm|half past six in the evening|two of them",
        "明天|下周五|六月五号|下午三点|两个",
    ),
    Theme(
        "how long will that take|how much is that|where is it|what is their number|is it any good",
        "那要多久|那个多少钱|它在哪|怎么样",
    ),
)

# Requests, but for somebody else.
ELSEWHERE = (
    Theme(
        "who are you|what's your name|are you a robot|how old are you|who made you",
        "你是谁|你叫什么名字|你是机器人吗|你多大了|你是男的还是女的|谁创造了你",
        _SMALL_TALK,
    ),
    Theme(
        "i love you|do you like me|what is your favourite colour|where do you live",
        "我爱你|你喜欢我吗|你最喜欢什么颜色",
        _SMALL_TALK,
    ),
    Theme(
        "i'm bored|i feel sad today|let's chat|i am so tired|happy new year|it is my birthday",
        "好无聊|今天心情不好|陪我聊聊天|我好累|新年快乐",
        _SMALL_TALK,
    ),
    Theme(
        "tell me a joke|say something funny",
        "讲个笑话|说点好玩的",
        f"{_SMALL_TALK}|joke|jokes|笑话",
    ),
    Theme("sing me a song|play some music", "唱首歌|放点音乐", "music|song|songs|音乐|歌曲"),
    Theme(
        "write a poem about autumn|tell me a story|write an article about history",
        "写一首关于秋天的诗|讲个故事|白日依山尽",
        "writing|poem|poems|story|stories|写作|文案|诗|故事",
    ),
    Theme(
        "what's the weather like today|will it rain tomorrow|nice weather",
        "今天天气怎么样|明天会下雨吗|天气真好",
        "weather|天气|气象",
    ),
    Theme(
        "what time is it|what day is it today",
        "现在几点了|今天星期几",
        "datetime|clock|current time|报时|当前时间",
    ),
    Theme("what is the meaning of life|do aliens exist", "人生的意义是什么|外星人存在吗"),
    Theme(
        "who won the football match last night|how tall is that basketball player",
        "昨晚的足球赛谁赢了|那个篮球运动员有多高",
        "sport|sports|football|体育|赛事|足球",
    ),
    Theme(
        "when did the roman empire fall|who invented the telescope|what is the capital of peru"
        "|which river is the longest|why is the sky blue|how far away is the moon"
        "|explain how atoms work",
        "罗马帝国是什么时候灭亡的|望远镜是谁发明的|秘鲁的首都是哪里|哪条河最长"
        "|天空为什么是蓝色的|月亮离我们多远|解释一下原子的原理",
        "trivia|factoid|general knowledge|encyclopedia|science|geography|百科|常识|科普",
    ),
    Theme(
        "what do pandas eat|my cat keeps scratching the sofa",
        "熊猫吃什么|我家的猫老是抓沙发",
        "pet|pets|animal|animals|宠物|动物",
    ),
    Theme(
        "how do i grow tomatoes|my roses are wilting",
        "西红柿怎么种|我的玫瑰枯了",
        "garden|gardening|plants|园艺|种植|植物",
    ),
    Theme(
        "how do i cook fried rice|what should i have for dinner|i am hungry",
        "蛋炒饭怎么做|晚饭吃什么好|我饿了",
        "cooking|recipe|recipes|food|restaurant|restaurants|菜谱|烹饪|美食|餐厅|外卖",
    ),
    Theme(
        "who is the president|what do you think of the election",
        "总统是谁|你怎么看这次选举",
        "news|politics|新闻|时政",
    ),
    Theme(
        "solve this equation for me|what is two plus two|help me with my homework",
        "帮我解这个方程|一加一等于几|教我写作业",
        "math|maths|calculator|homework|tutor|数学|计算器|作业|辅导",
    ),
    Theme(
        "write a sorting function in python",
        "用python写一个排序函数",
        "coding|programming|python|source code|编程|代码",
    ),
    Theme(
        "i have a headache|how can i lose weight",
        "我头疼|怎么才能减肥",
        "health|medical|symptom|symptoms|doctor|fitness|健康|医疗|症状|问诊|健身",
    ),
    Theme(
        "which actor starred in that film|who wrote this novel",
        "那部电影是谁演的|这本小说是谁写的",
        "movie|movies|film|films|novels|电影|影视|图书|小说",
    ),
    Theme(
        "will the stock market go up|is bitcoin a good investment",
        "股市会涨吗|比特币值得投资吗",
        "stocks|invest|investing|investment|investments|crypto|股票|投资|理财",
    ),
    Theme(
        "am i lucky this year|what is my star sign like",
        "帮我算算命|我的星座怎么样",
        "horoscope|astrology|星座|运势",
    ),
    Theme(
        "how do you say apple in german|what does this word mean",
        "苹果用德语怎么说|这个成语是什么意思",
        "translate|translates|translation|dictionary|definition|翻译|词典",
    ),
    Theme("i want to learn the guitar|how do you play chess", "我想学吉他|象棋怎么下"),
    Theme("my neighbour is too noisy|i had a fight with my sister", "邻居太吵了|我和姐姐吵架了"),
    Theme(
        "how do i fix a leaking tap|i need to paint my fence",
        "水龙头漏水怎么修|我要给栅栏刷漆",
        "plumbing|maintenance|repairs|报修|物业|装修",
    ),
)
